// How a table was saved, from its first lines.
#pragma once

#include "supervised/readers/source.hpp"

namespace knurl::supervised {

struct Dialect {
  char delimiter = ',';
  DataOptions::Decimal decimal = DataOptions::Decimal::point;
  bool has_header = true;
  /// What lies above the header, or above the first row where there is none.
  std::size_t skipped_bytes = 0;
  std::size_t skipped_lines = 0;
};

/// `start` is the whole table if `is_all`. Throws InputError, with no place, if it holds no rows.
[[nodiscard]] Dialect find_dialect(std::string_view start, bool is_all, DataOptions::Format format,
                                   const ReadRequest& request);

}  // namespace knurl::supervised
