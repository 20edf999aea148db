#include "runners/export/c/source.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace knurl::c {
namespace {

constexpr std::size_t line_width = 116;

bool is_plain(char letter) {
  return (letter >= '0' && letter <= '9') || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

/// Octal escapes end after three digits, unlike hexadecimal ones. A ? could begin a trigraph, and @ is the prefix.
std::string string_literal(const std::string& text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    const bool is_safe = is_plain(letter) || std::string_view(" _-.,:+()").find(letter) != std::string_view::npos;
    quoted += is_safe ? std::string(1, letter) : fmt::format("\\{:03o}", static_cast<unsigned char>(letter));
  }
  return quoted + '"';
}

std::vector<std::string> each(const auto& values, const auto& write) {
  std::vector<std::string> items(values.size());
  std::ranges::transform(values, items.begin(), write);
  return items;
}

}  // namespace

Name Source::reals(std::span<const float> values) { return table("float", each(values, literal)); }
Name Source::texts(std::span<const std::string> values) { return table("char *const", each(values, string_literal)); }

Name Source::wholes(std::span<const std::int64_t> values) {
  return table("int32_t", each(values, [](std::int64_t value) { return std::to_string(value); }));
}

Name Source::table(std::string_view type, const std::vector<std::string>& items) {
  Name name = fmt::format("@_table_{}", ++names_);
  constants += fmt::format("static const {} {}[{}] = {{", type, name, items.size());
  std::size_t used = line_width;
  for (const std::string& item : items) {
    used += item.size() + 2;
    if (used > line_width) {
      constants += "\n ";
      used = item.size() + 2;
    }
    constants += " " + item + ",";
  }
  constants += "\n};\n";
  return name;
}

Name Source::buffer(std::size_t size) {
  Name name = fmt::format("x{}", ++names_);
  line("float {}[{}];", name, size);
  stack_floats += size;
  return name;
}

Name Source::routine(const std::string& name) {
  if (used_routines_.insert(name).second) {
    const Routine& found = find_routine(name);
    for (const std::string& other : found.needs) routine(other);
    routines += std::string(found.code) + '\n';
  }
  return "@_" + name;
}

void Source::copy(const Name& to, std::size_t to_stride, const Name& from, std::size_t from_stride, std::size_t rows,
                  std::size_t width) {
  line("{}({}, {}, {}, {}, {}, {});", routine("copy"), to, to_stride, from, from_stride, rows, width);
}

std::string literal(float number) {
  if (std::isnan(number)) throw InputError("the model holds a value that is not a number");
  const std::string text = fmt::format("{}", std::clamp(number, -FLT_MAX, FLT_MAX));
  return text + (text.find_first_of(".e") == std::string::npos ? ".0f" : "f");
}

std::string plain_word(std::string_view text) {
  std::string word;
  for (const char letter : text.substr(0, 48)) {
    if (is_plain(letter)) word += letter;
    if (!is_plain(letter) && !word.empty() && word.back() != '_') word += '_';
  }
  if (word.ends_with('_')) word.pop_back();
  return word;
}

}  // namespace knurl::c
