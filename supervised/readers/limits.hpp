// The limits on data that docs/data.md states.
#pragma once

#include <cstddef>

namespace knurl::supervised {

/// In one row of a table, or one record.
inline constexpr std::size_t most_record_bytes = 64 << 20;
/// A larger file of series must be in time order already.
inline constexpr std::size_t most_sorted_bytes = 64 << 20;
inline constexpr std::size_t most_columns = 100'000;
/// In one array or picture, and in one row of the net's input.
inline constexpr std::size_t most_elements = 1 << 26;
inline constexpr std::size_t most_axes = 8;
inline constexpr std::size_t most_classes = 100'000;
inline constexpr std::size_t most_one_hot_values = 10'000;
inline constexpr std::size_t most_embedded_values = 500'000;
inline constexpr std::size_t most_label_bytes = 1000;

}  // namespace knurl::supervised
