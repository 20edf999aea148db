#include "core/option.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

#include "core/epochs.hpp"
#include "knurl/core/error.hpp"

namespace knurl {
namespace {

std::string in_words(std::string_view noun, const Range& range) {
  const bool has_low = std::isfinite(range.low);
  const bool has_high = std::isfinite(range.high);
  if (has_low && has_high && !range.excludes_low && !range.excludes_high) {
    return range.low == range.high ? fmt::format("{}", range.low)
                                   : fmt::format("{} from {} to {}", noun, range.low, range.high);
  }
  std::string words(noun);
  if (has_low) words += fmt::format(" {} {}", range.excludes_low ? "above" : "of at least", range.low);
  if (has_low && has_high) words += " and";
  if (has_high) words += fmt::format(" {} {}", range.excludes_high ? "below" : "at most", range.high);
  return words;
}

void validate_section(const Section& section, const std::string& key) {
  const bool keyed = section.kind && section.kind_key.empty();
  const std::string inside = keyed ? join_key(key, section.kind->names.at(section.kind->get())) : key;
  for (const Option& field : section.fields()) validate(field, join_key(inside, field.name));
  try {
    if (section.check) section.check();
  } catch (const OptionError& error) {
    throw OptionError(join_key(inside, error.key()), error.problem());
  }
}

}  // namespace

bool Range::holds(double number) const {
  return std::isfinite(number) && (excludes_low ? number > low : number >= low) &&
         (excludes_high ? number < high : number <= high);
}

Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Option item_of(const Option& list, std::size_t index) {
  Option item = std::get<List>(list.value).item(index);
  item.range = list.range;
  item.anchor = list.anchor;
  return item;
}

std::optional<Option> number_of(const Option& list) {
  return std::visit(Overloaded{[](std::monostate) { return std::optional<Option>(); },
                               [&](auto* number) { return std::optional(Option{list.name, number, "", list.range}); }},
                    std::get<List>(list.value).number);
}

Options only_if(bool applies, std::string_view refusal, Options options) {
  for (Option& option : options) option.refusal = applies ? "" : refusal;
  return options;
}

std::optional<Section> section_of(const Option& option) {
  if (const auto* section = std::get_if<Section>(&option.value)) return *section;
  if (auto* const* schedule = std::get_if<Schedule*>(&option.value)) return describe(**schedule, option.range);
  return std::nullopt;
}

std::string expectation(const Option& option) {
  using Text = std::string;
  const auto whole = [&] { return in_words("a whole number", option.range); };
  const auto real = [&] { return in_words("a number", option.range); };
  const auto one_of = [](const Choice& choice) { return fmt::format("one of: {}", fmt::join(choice.names, ", ")); };
  return std::visit(Overloaded{
                        [](bool*) -> Text { return "true or false"; },
                        [&](std::int64_t*) { return whole(); },
                        [&](std::optional<std::int64_t>*) { return whole(); },
                        [&](double*) { return real(); },
                        [&](std::optional<double>*) { return real(); },
                        [](std::string*) -> Text { return "text"; },
                        [](std::filesystem::path*) -> Text { return "a path"; },
                        [&](Schedule*) { return real() + ", or a schedule"; },
                        [](const OpenMap&) -> Text { return "a map"; },
                        [&](const Choice& choice) { return one_of(choice); },
                        [&](const Section& section) -> Text { return section.kind ? one_of(*section.kind) : "a map"; },
                        [&](const List& list) -> Text {
                          const auto number = number_of(option);
                          return (number ? expectation(*number) + ", or " : "") +
                                 (list.takes_one ? "one value or a list" : "a list");
                        },
                    },
                    option.value);
}

void validate(const Option& option, const std::string& key) {
  if (!option.refusal.empty()) return;
  const auto check = [&](auto number) {
    if (option.range.holds(static_cast<double>(number))) return;
    throw OptionError(key, fmt::format("found {}; expected {}", number, expectation(option)));
  };
  std::visit(Overloaded{
                 [&](std::int64_t* number) { check(*number); },
                 [&](double* number) { check(*number); },
                 [&]<class Number>(std::optional<Number>* number) {
                   if (*number) check(**number);
                 },
                 [&](Schedule* schedule) {
                   if (const auto* constant = std::get_if<double>(schedule)) check(*constant);
                   if (!option.takes_epochs) refuse_epochs(*schedule, key);
                   validate_section(describe(*schedule, option.range), key);
                 },
                 [&](const Section& section) { validate_section(section, key); },
                 [&](const List& list) {
                   if (const auto number = number_of(option)) validate(*number, key);
                   for (std::size_t i = 0; i < list.size(); ++i) {
                     validate(item_of(option, i), join_key(key, std::to_string(i)));
                   }
                 },
                 [](const auto& /*any value is allowed*/) {},
             },
             option.value);
}

std::string join_key(std::string_view parent, std::string_view child) {
  return fmt::format("{}{}{}", parent, parent.empty() || child.empty() ? "" : ".", child);
}

}  // namespace knurl
