// Which columns a config means.
#pragma once

#include "supervised/data/corpus.hpp"

namespace knurl::supervised {

/// The fields, with only their names and roles. Throws OptionError for a name that is no column.
[[nodiscard]] std::vector<Field> choose_fields(Corpus& corpus);

}  // namespace knurl::supervised
