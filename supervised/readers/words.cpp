#include "supervised/readers/words.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "core/words.hpp"

namespace knurl::supervised {
namespace {

using Decimal = DataOptions::Decimal;

char lowered(char letter) { return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter; }
bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::optional<double> parse_with_point(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  double number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  return failure == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

}  // namespace

std::string lower_case(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), lowered);
  return lower;
}

bool same_but_for_case(std::string_view first, std::string_view second) {
  return std::ranges::equal(first, second, {}, lowered, lowered);
}

std::string column_key(std::string_view name) {
  std::string key = text_key(name, true);
  std::erase_if(key, [](char letter) { return letter == '_' || letter == ' '; });
  return key;
}

std::optional<double> parse_number(std::string_view text, Decimal decimal) {
  if (decimal == Decimal::point) return parse_with_point(text);
  std::array<char, 64> digits{};
  if (text.size() > digits.size() || (decimal == Decimal::comma && text.find('.') != std::string_view::npos)) {
    return std::nullopt;
  }
  std::ranges::replace_copy(text, digits.begin(), ',', '.');
  return parse_with_point({digits.data(), text.size()});
}

bool looks_numeric(std::string_view text) {
  if (text.size() > 64) return false;
  std::string rest(text);
  for (const std::string_view mark :
       {"\u00a0", "\u202f", "\u2212", "\u2013", "\u2019", "\u20ac", "\u00a3", "\u00a5", "$"}) {
    if (rest.find(mark) != std::string::npos) rest = replaced(rest, mark, "");
  }
  const std::size_t start = rest.find_first_not_of("+-(");
  return std::ranges::any_of(rest, is_digit) && rest.find_first_not_of("0123456789.,' %)", start) == std::string::npos;
}

bool may_be_thousands(std::string_view text) {
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  const std::size_t mark = text.find_first_of(".,");
  return mark >= 1 && mark <= 3 && text.size() == mark + 4 && text[0] != '0' &&
         std::ranges::count_if(text, is_digit) + 1 == std::ssize(text);
}

}  // namespace knurl::supervised
