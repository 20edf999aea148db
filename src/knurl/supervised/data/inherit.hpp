// Internal. What a model that starts from another keeps of that one's encoding.
#pragma once

#include "knurl/supervised/data/encoding.hpp"
#include "knurl/supervised/recipe.hpp"

namespace knurl::supervised {

/// Loaded weights expect their inputs scaled and ordered as before, and a loaded head its targets. Throws OptionError
/// if the head cannot serve the new labels.
void inherit(Encoding& encoding, const Encoding& earlier, bool keeps_head, const Watcher& watcher);

}  // namespace knurl::supervised
