// Reading categories and dates in ONNX, which cannot trim or parse a text but can match it. Each bit of a number is
// found by one regular expression, which lists the texts whose number has that bit.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <cmath>

#include "core/text.hpp"
#include "runners/export/onnx/builder.hpp"

namespace knurl::onnx {
namespace {

/// RE2 refuses an expression that compiles to over 8 MB.
constexpr std::size_t most_pattern_bytes = 40'000;

/// Past this, the expressions would take minutes to load. Only an embedding reads so many.
constexpr std::size_t most_matched_values = 10'000;

using Cases = std::vector<std::pair<std::string, std::size_t>>;

/// The number of the case that comes between `before` and `after`, or 0. Spaces may surround the whole.
Name number_of(Builder& builder, const Name& texts, const Cases& cases, const std::string& before = "",
               const std::string& after = "") {
  builder.graph.operator_set = 20;
  std::vector<Name> terms;
  for (std::size_t first = 0, end = 0; first < cases.size(); first = end) {
    std::size_t bits = 0;
    for (std::size_t bytes = 0; end < cases.size() && bytes < most_pattern_bytes; ++end) {
      bytes += cases[end].first.size();
      bits |= cases[end].second;
    }
    for (; bits > 0; bits &= bits - 1) {
      const std::size_t bit = std::size_t{1} << std::countr_zero(bits);
      std::vector<std::string_view> listed;
      for (std::size_t i = first; i < end; ++i) {
        if ((cases[i].second & bit) != 0) listed.push_back(cases[i].first);
      }
      const std::string pattern = fmt::format("[ \t]*{}(?:{}){}[ \t]*", before, fmt::join(listed, "|"), after);
      const Name matches = builder.add("RegexFullMatch", {texts}, {{"pattern", pattern}});
      terms.push_back(
          builder.add("Mul", {builder.cast(matches, Type::float32), builder.real(static_cast<float>(bit))}));
    }
  }
  return builder.add("Sum", terms);
}

/// Matches every text that has this key.
std::string pattern_of(std::u32string_view key, const std::map<std::u32string, std::u32string>& letters) {
  constexpr std::size_t longest_key = 4;
  std::string pattern;
  while (!key.empty()) {
    // A letter with its accents may be one code point, or several.
    std::size_t size = std::min(key.size(), longest_key);
    while (!letters.contains(std::u32string(key.substr(0, size)))) --size;
    std::vector<std::string> ways;
    for (std::size_t taken = 1; taken <= size; ++taken) {
      const auto found = letters.find(std::u32string(key.substr(0, taken)));
      if (found == letters.end()) continue;
      std::string& way = ways.emplace_back("[");
      for (const char32_t letter : found->second) {
        way += letter < 128 && std::isalnum(static_cast<int>(letter)) == 0
                   ? fmt::format("\\x{:02x}", static_cast<unsigned>(letter))
                   : utf8_of({&letter, 1});
      }
      way += "]" + pattern_of(key.substr(taken, size - taken), letters);
    }
    pattern += ways.size() == 1 ? ways.front() : fmt::format("(?:{})", fmt::join(ways, "|"));
    key.remove_prefix(size);
  }
  return pattern;
}

/// As in training; and where case is ignored, in lower case, in capitals and with a first capital.
std::map<std::string, std::int64_t> usual_spellings(const portable::Input& input) {
  std::map<std::string, std::int64_t> places = input.places;
  for (const portable::Spelling& spelling : input.spellings) {
    for (const auto& [key, place] : spelling.keys) {
      std::string text = key;
      places.emplace(text, place);
      for (std::size_t i = 0; spelling.ignores_case && i < text.size(); ++i) {
        if (text[i] >= 'a' && text[i] <= 'z') text[i] = static_cast<char>(text[i] - 'a' + 'A');
        if (i == 0 || i + 1 == text.size()) places.emplace(text, place);
      }
    }
  }
  return places;
}

/// With or without a leading 0.
Cases numbers(std::size_t first, std::size_t last) {
  Cases cases;
  for (std::size_t number = first; number <= last; ++number) {
    cases.emplace_back(fmt::format("{}{}", number < 10 ? "0?" : "", number), number);
  }
  return cases;
}

}  // namespace

Name add_category(Builder& builder, const portable::Input& input, const Name& texts) {
  const bool is_large = input.places.size() > most_matched_values;
  std::vector<std::string> keys;
  Wholes places;
  for (const auto& [text, place] : is_large ? usual_spellings(input) : input.places) {
    keys.push_back(text);
    places.push_back(place);
  }
  Name exact = builder.add("ai.onnx.ml.LabelEncoder", {texts},
                           {{"keys_strings", keys}, {"values_int64s", places}, {"default_int64", std::int64_t{-1}}});
  if (is_large) return exact;
  Name place = builder.whole(-1);
  const auto prefer = [&](const Name& found) {
    place = builder.add("Where", {builder.add("Less", {found, builder.whole(0)}), place, found});
  };
  for (const portable::Spelling& spelling : input.spellings) {
    const auto letters = letters_by_key(spelling);
    Cases cases;
    for (const auto& [key, own] : spelling.keys) cases.emplace_back(pattern_of(letters_of(key), letters), own + 1);
    prefer(builder.add("Sub", {builder.cast(number_of(builder, texts, cases), Type::int64), builder.whole(1)}));
  }
  prefer(exact);
  return place;
}

Name add_calendar(Builder& builder, const portable::Input& input, const Name& texts) {
  const auto of = [&](const char* operation, const Name& x, float number) {
    return builder.add(operation, {x, builder.real(number)});
  };
  const auto sum = [&](const std::vector<Name>& terms) { return builder.add("Sum", terms); };
  const auto quotient = [&](const Name& x, float divisor) {
    return builder.add("Floor", {of("Div", of("Add", x, 0.5F), divisor)});
  };
  const auto read = [&](const Cases& cases, const std::string& before, const std::string& after) {
    return builder.rows(number_of(builder, texts, cases, before, after), {1});
  };
  const std::string part = R"(\d\d?[-/.])";
  const std::string year_first = R"(\d{4}[-/.])";
  const std::string time = "(?:[ T].*)?";
  const Name leading = read(numbers(1, 31), "", "[-/.]" + part + R"(\d{4})" + time);
  const Name following = read(numbers(1, 31), part, R"([-/.]\d{4})" + time);
  const Name month = sum({read(numbers(1, 12), year_first, "(?:[-/.].*)?"), input.is_day_first ? following : leading});
  const Name day =
      of("Max", sum({read(numbers(1, 31), year_first + part, time), input.is_day_first ? leading : following}), 1);
  std::vector<Name> digits;
  for (int place = 0; place < 4; ++place) {
    Cases cases;
    for (std::size_t digit = 1; digit <= 9; ++digit) cases.emplace_back(std::to_string(digit), digit);
    const Name digit = read(cases, fmt::format(R"((?:{0}{0})?\d{{{1}}})", part, 3 - place),
                            fmt::format(R"(\d{{{}}}(?:\D.*)?)", place));
    digits.push_back(of("Mul", digit, std::pow(10.0F, static_cast<float>(place))));
  }
  Cases hours;
  for (const auto& [plain, hour] : numbers(1, 23)) {
    hours.emplace_back(fmt::format("{}:[^APap]*|0?{}:.*{}", plain, hour > 12 ? hour - 12 : hour,
                                   hour < 12 ? "(?:AM|am)" : "(?:PM|pm)"),
                       hour);
  }
  const std::string date = "[-/.0-9]+[ T]";
  const Name hour =
      sum({read(hours, date, ""), of("Div", read(numbers(1, 59), date + R"(\d\d?:)", R"((?:\D.*)?)"), 64)});

  // Years that begin in March have their leap day last.
  const Name is_early = builder.cast(of("Less", month, 3), Type::float32);
  const Name year = builder.add("Sub", {sum(digits), is_early});
  const Name months = of("Sub", sum({month, of("Mul", is_early, 12)}), 3);
  const Name days =
      sum({of("Mul", year, 365), quotient(year, 4), builder.add("Neg", {quotient(year, 100)}), quotient(year, 400),
           quotient(of("Add", of("Mul", months, 153), 2), 5), of("Sub", day, 730'426)});
  const Name weekday = builder.add("Sub", {of("Add", days, 5), of("Mul", quotient(of("Add", days, 5), 7), 7)});
  const std::vector all{days, day, sum({month, of("Div", of("Sub", day, 1), 32)}), weekday, hour};
  const Name features = builder.join({all.end() - static_cast<std::ptrdiff_t>(input.calendar), all.end()});
  return builder.add("Where", {of("Less", month, 1), builder.real(NAN), features});
}

}  // namespace knurl::onnx
