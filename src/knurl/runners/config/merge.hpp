// Internal. Laying one config over another, for `extends` and for overrides.
#pragma once

#include <string>

#include "knurl/core/option.hpp"
#include "knurl/runners/config/node.hpp"

namespace knurl::config {

// In both, setting one of several rival keys drops the others, and a new kind drops the inherited options that it does
// not have. `schema` describes a spare struct with its defaults, which they change.

/// Maps merge; anything else in `patch` replaces what `base` has.
void extend(Node& base, const Node& patch, const Option& schema);

/// `text` is KEY=VALUE. The value replaces what is at that dotted path.
void apply_override(Node& base, const std::string& text, const Option& schema);

}  // namespace knurl::config
