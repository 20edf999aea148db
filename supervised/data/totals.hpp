// Notices a spreadsheet's row of totals, which would pass for one enormous example.
#pragma once

#include <algorithm>
#include <cmath>

#include "supervised/data/cursor.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::supervised {

class TotalFinder {
 public:
  /// Takes each row in turn. True if its target in `field` is the sum of those above it, and far larger than each.
  [[nodiscard]] bool is_total(const Cursor& cursor, std::size_t field) {
    if (cursor.begins_shard()) sum_ = largest_ = 0;
    const double value = parse_number(cursor.cell(field).text, cursor.source().decimal).value_or(0);
    if (!std::isfinite(value)) return false;
    if (std::abs(value) > 4 * largest_ && std::abs(value - sum_) < rounding * std::abs(sum_)) return true;
    sum_ += value;
    largest_ = std::max(largest_, std::abs(value));
    return false;
  }

 private:
  /// A sheet adds the values before it rounds them.
  static constexpr double rounding = 1e-3;

  double sum_ = 0;
  double largest_ = 0;
};

}  // namespace knurl::supervised
