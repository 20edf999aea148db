// Which rows a model has seen, so that one that starts from it is never scored on them.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "knurl/core/array.hpp"

namespace knurl::supervised {

enum class Exposure : std::uint8_t { unseen, validated, trained };

/// A Bloom filter of rows' hashes. It never misses a row, and seldom claims one that it was not given.
struct SeenRows {
  /// With room for about so many.
  SeenRows(std::vector<std::string> features, std::size_t rows);

  void add(std::uint64_t hash, Exposure exposure);
  [[nodiscard]] Exposure find(std::uint64_t hash) const;

  /// Those that a row's hash is of.
  std::vector<std::string> columns;
  std::vector<std::uint8_t> bits;
};

/// Their columns as JSON, and their bits.
[[nodiscard]] std::pair<std::string, NamedArrays> to_arrays(const std::vector<SeenRows>& seen);
[[nodiscard]] std::vector<SeenRows> seen_rows_from(const std::string& columns, const NamedArrays& arrays);

}  // namespace knurl::supervised
