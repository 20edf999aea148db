#include "runners/config/text.hpp"

#include <sstream>

#include "runners/formats/json.hpp"

namespace knurl::config {
namespace {

/// JSON escapes a character past U+FFFF as two halves, which YAML refuses.
std::string join_surrogates(const std::string& json) {
  constexpr std::size_t pair_size = 12;
  std::string joined;
  for (std::size_t at = 0; at < json.size();) {
    const bool escapes = json[at] == '\\';
    if (escapes && json[at + 1] == 'u' && std::stoi(json.substr(at + 2, 4), nullptr, 16) >> 10 == 0xd800 >> 10) {
      joined += ParsedJson::parse('"' + json.substr(at, pair_size) + '"').get<std::string>();
      at += pair_size;
    } else {
      joined.append(json, at, escapes ? 2 : 1);
      at += escapes ? 2 : 1;
    }
  }
  return joined;
}

}  // namespace

std::set<int> lines_indented_by_tab(const std::string& text) {
  std::set<int> numbers;
  std::istringstream lines(text);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    const std::size_t content = line.find_first_not_of(" \t\r");
    if (content != std::string::npos && line[content] != '#' && line.find('\t') < content) numbers.insert(number);
  }
  return numbers;
}

std::string invisible_cause(const std::string& text, int line_number) {
  std::istringstream lines(text);
  std::string line;
  for (int number = 0; number < line_number; ++number) std::getline(lines, line);
  if (line.find("\u00a0") != std::string::npos) return "found a no-break space; type an ordinary space in its place";
  if (line.find('\r') < line.find_last_not_of('\r')) return "found lines that end in CR alone; save it with LF or CRLF";
  return "";
}

std::string for_yaml_cpp(const std::string& text) {
  if (text.find('\0') != std::string::npos) return text;  // UTF-16, to which bytes cannot be added.
  if (ParsedJson::accept(text)) return join_surrogates(text);
  // yaml-cpp lets an open quote swallow the rest of a file, but not a document's end marker.
  return text + (text.ends_with('\n') ? "...\n" : "\n...\n");
}

}  // namespace knurl::config
