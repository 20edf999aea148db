// What a model that starts from another keeps of that one's encoding.
#pragma once

#include "supervised/data/corpus.hpp"

namespace knurl::supervised {

/// No row that the earlier model was trained on is held out. Returns the splitter to use.
[[nodiscard]] Splitter inherit_split(Splitter own, Corpus& corpus, Encoding& encoding, const Encoding& earlier);

/// Loaded weights expect their inputs scaled and ordered as before, and a loaded head its targets. Throws OptionError
/// if the head cannot serve the new labels.
void inherit_fields(Encoding& encoding, const Encoding& earlier, bool keeps_head, const LoadCallbacks& callbacks);

}  // namespace knurl::supervised
