// One record of a table's text, split into fields.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace knurl::supervised {

struct Record {
  /// Without their quotes, or the spaces around them.
  std::vector<std::string_view> fields;
  std::size_t bytes = 0;
  std::size_t lines = 0;
  /// It has no delimiter, quote or text.
  bool is_blank = false;
  /// Fields that had doubled quotes.
  std::deque<std::string> unescaped;

  /// Splits the record that `text` begins with, or returns false if more text is needed. A space as the delimiter is
  /// any run of spaces and tabs. Throws InputError, with no place, for a quote that is misplaced.
  bool split(std::string_view text, bool is_all, char delimiter);

  [[nodiscard]] std::size_t filled() const;
};

}  // namespace knurl::supervised
