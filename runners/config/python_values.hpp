// The options of a Python environment, which mean what they do to PyYAML.
#pragma once

#include <optional>

#include "knurl/core/setting.hpp"
#include "runners/config/node.hpp"
#include "runners/formats/json.hpp"

namespace knurl::config {

// What JSON lacks is a map with one of these keys. knurl_gym/options.py reads them.
/// YAML's own word: null, .inf, -.inf or .nan.
inline constexpr const char* word_key = "!yaml";
/// The items.
inline constexpr const char* tuple_key = "!tuple";
/// Pairs of a key and a value, where some key is no text.
inline constexpr const char* pairs_key = "!pairs";

/// Unlike in PyYAML, 1e-3 is a number, 010 is ten, and times and dates stay text.
[[nodiscard]] Json python_value(const Node& node);

/// Nothing for a list or a map.
[[nodiscard]] std::optional<Setting> plain_setting(const Json& value);

}  // namespace knurl::config
