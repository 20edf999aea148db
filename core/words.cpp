#include "core/words.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

namespace knurl {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replace = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replace, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string guess(std::string_view name, const auto& names) {
  const std::string typed = folded(name.substr(0, 100));
  const auto distance = [&](std::string_view known) { return edit_distance(typed, folded(known.substr(0, 100))); };
  const std::string_view nearest = *std::ranges::min_element(names, {}, distance);
  const bool close =
      distance(nearest) <= std::max<std::size_t>(2, typed.size() / 3) && distance(nearest) < typed.size();
  return close ? fmt::format("did you mean {}? ", quote(nearest)) : "";
}

}  // namespace

std::string folded(std::string_view name) {
  std::string letters;
  for (const char letter : name) {
    if (letter != '_') letters += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return letters;
}

std::optional<std::size_t> find_name(std::string_view name, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, folded(name), folded);
  if (found == names.end()) return std::nullopt;
  return static_cast<std::size_t>(found - names.begin());
}

std::string suggest(std::string_view name, std::span<const std::string_view> names) {
  if (names.empty()) return "it takes no options";
  return fmt::format("{}expected one of: {}", guess(name, names), fmt::join(names, ", "));
}

std::string suggest_among(std::string_view name, std::span<const std::string> names, std::string_view lead) {
  if (names.empty()) return "there are none";
  std::vector<std::string> shown(std::min<std::size_t>(names.size(), 20));
  std::ranges::transform(names.first(shown.size()), shown.begin(), quote);
  if (shown.size() < names.size()) shown.push_back(fmt::format("and {} more", names.size() - shown.size()));
  return fmt::format("{}{}: {}", guess(name, names), lead, fmt::join(shown, ", "));
}

std::string quote(std::string_view text) {
  constexpr std::size_t longest = 60;
  const std::string escaped = fmt::format("{:?}", text.substr(0, longest));
  return fmt::format("'{}{}'", escaped.substr(1, escaped.size() - 2), text.size() > longest ? "..." : "");
}

std::string for_shell(const std::string& word) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("_-./").find(letter) != std::string_view::npos;
  };
  return !word.empty() && std::ranges::all_of(word, is_plain) ? word : "'" + replaced(word, "'", R"('\'')") + "'";
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  boost::algorithm::replace_all(text, from, to);
  return text;
}

}  // namespace knurl
