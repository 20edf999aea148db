#include "supervised/readers/record.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "knurl/core/error.hpp"
#include "supervised/readers/limits.hpp"

namespace knurl::supervised {
namespace {

constexpr std::size_t none = std::string_view::npos;

bool ends_line(char letter) { return letter == '\n' || letter == '\r'; }

/// The place of the quote that closes the field whose text begins at `from`.
std::size_t find_closing(std::string_view text, std::size_t from) {
  std::size_t at = text.find('"', from);
  while (at != none && at + 1 < text.size() && text[at + 1] == '"') at = text.find('"', at + 2);
  return at;
}

std::string undoubled(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); at += text[at] == '"' ? 2 : 1) plain += text[at];
  return plain;
}

}  // namespace

bool Record::split(std::string_view text, bool is_all, char delimiter) {
  fields.clear();
  unescaped.clear();
  lines = 1;
  const char other_delimiter = delimiter == ' ' ? '\t' : delimiter;
  const auto is_padding = [&](char letter) { return letter == ' ' || (letter == '\t' && delimiter != '\t'); };
  const auto ends_field = [&](char letter) {
    return letter == delimiter || letter == other_delimiter || ends_line(letter);
  };
  std::size_t at = 0;
  const auto skip_padding = [&] {
    while (at < text.size() && is_padding(text[at])) ++at;
  };
  skip_padding();
  is_blank = at == text.size() || ends_line(text[at]);

  while (true) {
    std::string_view field;
    if (at < text.size() && text[at] == '"') {
      const std::size_t closing = find_closing(text, at + 1);
      if (closing == none && is_all) throw InputError("found a quote that is never closed; the file may be cut off");
      if (closing == none) return false;
      field = text.substr(at + 1, closing - at - 1);
      lines += static_cast<std::size_t>(std::ranges::count(field, '\n'));
      if (field.find('"') != none) field = unescaped.emplace_back(undoubled(field));
      while (!field.empty() && field.front() == ' ') field.remove_prefix(1);
      at = closing + 1;
    } else {
      const std::size_t begin = at;
      while (at < text.size() && !ends_field(text[at])) ++at;
      field = text.substr(begin, at - begin);
    }
    while (!field.empty() && is_padding(field.back())) field.remove_suffix(1);
    fields.push_back(field);
    if (fields.size() > most_columns) {
      throw InputError(fmt::format("found more than the limit of {} columns", most_columns));
    }
    skip_padding();
    if (at == text.size() || ends_line(text[at])) break;
    if (delimiter == ' ') continue;
    if (text[at++] != delimiter) throw InputError("found text after a closing quote; a quote inside quotes is doubled");
    skip_padding();
  }

  // A CR at the very end may be half of a CRLF.
  if (!is_all && at + 1 >= text.size()) return false;
  bytes = at + (at == text.size() ? 0 : text.substr(at, 2) == "\r\n" ? 2 : 1);
  return true;
}

std::size_t Record::filled() const {
  return static_cast<std::size_t>(std::ranges::count_if(fields, [](std::string_view field) { return !field.empty(); }));
}

}  // namespace knurl::supervised
