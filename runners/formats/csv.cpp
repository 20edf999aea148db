#include "runners/formats/csv.hpp"

#include <fmt/format.h>

#include "core/option.hpp"
#include "supervised/readers/words.hpp"

namespace knurl {
namespace {

std::string cell_of(std::string text, bool is_raw) {
  const bool is_number = text.find_first_not_of("0123456789+-.eE") == std::string::npos &&
                         supervised::parse_number(text, DataOptions::Decimal::point);
  if (!is_raw && !is_number && text.find_first_of("=+-@\t\r") == 0) text.insert(0, 1, '\'');
  // A semicolon or a tab is the delimiter of some spreadsheets, which would begin a new cell there.
  if (text.find_first_of(",;\t\"\r\n") == std::string::npos) return text;
  return '"' + replaced(text, "\"", "\"\"") + '"';
}

}  // namespace

std::string csv_line(const std::vector<Setting>& values, bool is_raw) {
  const Overloaded cell{[&](const std::string& text) { return cell_of(text, is_raw); },
                        [](double number) { return fmt::format("{:.9g}", number); },
                        [](auto whole) { return fmt::to_string(whole); }};
  std::string line;
  for (const Setting& value : values) line += std::visit(cell, value) + ',';
  line.back() = '\n';
  return line == "\n" ? "\"\"\n" : line;  // Most readers would skip a blank line.
}

}  // namespace knurl
