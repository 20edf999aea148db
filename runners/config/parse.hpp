// YAML and JSON text to a tree.
#pragma once

#include <cstddef>
#include <string>

#include "runners/config/node.hpp"

namespace knurl::config {

inline constexpr std::size_t most_bytes = 256 << 10;
inline constexpr std::size_t most_depth = 32;
/// Keys count too, and an alias counts as all that it stands for.
inline constexpr std::size_t most_values = 20'000;

/// Expands aliases and `<<`. Throws InputError for bad syntax, a repeated key, or text past a limit.
[[nodiscard]] Node parse(const std::string& text, Source source);

}  // namespace knurl::config
