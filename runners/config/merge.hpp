// Laying one config over another, for `extends` and for overrides.
#pragma once

#include <string>

#include "core/option.hpp"
#include "runners/config/node.hpp"

namespace knurl::config {

// In both, setting one of several rival keys drops the others, and a new kind drops the inherited options that it does
// not have. `schema` describes a spare struct with its defaults, which they change.

/// Maps merge; anything else in `patch` replaces what `base` has.
void extend(Node& base, const Node& patch, const Option& schema);

/// Whether an override is for `key`, or for something under it.
[[nodiscard]] inline bool sets(const std::string& text, const std::string& key) {
  return text.starts_with(key + "=") || text.starts_with(key + ".");
}

/// From KEY=VALUE to the value, with that key.
[[nodiscard]] Node parse_override(const std::string& text);

/// The value replaces what is at the dotted path that is its key.
void apply_override(Node& base, const Node& value, const Option& schema);
inline void apply_override(Node& base, const std::string& text, const Option& schema) {
  apply_override(base, parse_override(text), schema);
}

}  // namespace knurl::config
