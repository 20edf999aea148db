#include "runners/config/scalars.hpp"

#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <string>

#include "core/option.hpp"

namespace knurl::config {
namespace {

template <class Number>
std::optional<Number> parse_whole_text(std::string_view text) {
  const auto is_digit = [&](std::size_t at) {
    return at < text.size() && std::isdigit(static_cast<unsigned char>(text[at]));
  };
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool separator = text[i] == '_' && i > 0 && is_digit(i - 1) && is_digit(i + 1);
    const bool plus = text[i] == '+' && i == 0 && !text.starts_with("+-");
    if (!separator && !plus) plain += text[i];
  }
  Number number{};
  const char* end = plain.data() + plain.size();
  const auto [stopped, failure] = std::from_chars(plain.data(), end, number);
  return failure == std::errc() && stopped == end ? std::optional(number) : std::nullopt;
}

}  // namespace

std::optional<double> as_number(std::string_view text) {
  const auto number = parse_whole_text<double>(text);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

std::optional<std::int64_t> as_whole_number(std::string_view text) {
  if (const auto exact = parse_whole_text<std::int64_t>(text)) return exact;
  const auto number = as_number(text);
  if (!number || *number != std::trunc(*number) || std::abs(*number) >= 0x1p63 || text.ends_with(".000")) {
    return std::nullopt;
  }
  return static_cast<std::int64_t>(*number);
}

std::optional<bool> as_flag(std::string_view text) {
  constexpr std::array<std::string_view, 6> words{"false", "true", "no", "yes", "off", "on"};
  const auto index = find_name(text, words);
  return index ? std::optional(*index % 2 == 1) : std::nullopt;
}

Setting as_setting(std::string_view text) {
  if (const auto whole = parse_whole_text<std::int64_t>(text)) return *whole;
  if (const auto number = as_number(text)) return *number;
  // A game may well want the text "on" or "no".
  if (const auto index = find_name(text, std::array<std::string_view, 2>{"false", "true"})) return *index == 1;
  return std::string(text);
}

}  // namespace knurl::config
