// Option descriptions. Each field of an options struct is described once, beside its component; reading,
// merging, checking and writing configs all walk these descriptions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "core/words.hpp"
#include "knurl/core/defaulted.hpp"
#include "knurl/core/schedule.hpp"
#include "knurl/core/setting.hpp"

namespace knurl {

/// The finite numbers that an option allows.
struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool excludes_low = false;
  bool excludes_high = false;

  [[nodiscard]] constexpr Range up_to(double limit) const { return {low, limit, excludes_low, false}; }
  [[nodiscard]] constexpr Range below(double limit) const { return {low, limit, excludes_low, true}; }
  [[nodiscard]] bool holds(double number) const;
};

[[nodiscard]] constexpr Range at_least(double low) { return {.low = low}; }
[[nodiscard]] constexpr Range above(double low) { return {.low = low, .excludes_low = true}; }

struct Option;
using Options = std::vector<Option>;

/// One of several names: an enum's value, or a variant's alternative.
struct Choice {
  std::vector<std::string_view> names;
  std::function<std::size_t()> get;
  std::function<void(std::size_t)> set;
  /// If it is not null, the last name may be followed by a colon and a number, which goes here.
  std::optional<std::int64_t>* number = nullptr;
};

/// A map of options. With a `kind`, it is one of several components, and `fields` are those of the chosen one.
struct Section {
  std::function<Options()> fields;
  std::optional<Choice> kind{};
  /// The key that names the kind. If empty, the kind is itself the key, as in `dense: {units: 64}`.
  std::string_view kind_key = "type";
  /// Keys of which at most one is set. The last that is set counts.
  std::vector<std::string_view> rivals{};
  /// Throws OptionError, with a key inside this section, where fields do not agree with each other.
  std::function<void()> check{};
  /// For a section that means nothing until a field is set. It is then written as null.
  std::function<bool()> is_unset{};
  /// Called once a config's values for it have been read.
  std::function<void()> after_reading{};
};

struct List {
  std::function<std::size_t()> size;
  /// Leaves that many items, each with its defaults.
  std::function<void(std::size_t)> reset;
  std::function<Option(std::size_t)> item;
  /// One item may be written without brackets.
  bool takes_one = false;
  /// Where a number goes that is written in place of the list.
  std::variant<std::monostate, std::int64_t*, double*, std::optional<std::int64_t>*, std::optional<double>*> number{};
};

/// A map whose keys Knurl passes on without knowing them.
struct OpenMap {
  Settings* scalars;
  /// Its lists and maps, each as JSON. Null if it takes none.
  std::map<std::string, std::string>* structures;
  /// Whether its values are for Python, and so mean what they do to PyYAML.
  std::function<bool()> is_for_python{};
};

/// A field of an options struct, which must outlive it. The field's initial value is the default.
struct Option {
  std::string_view name;
  std::variant<bool*, std::int64_t*, std::optional<std::int64_t>*, double*, std::optional<double>*, std::string*,
               std::filesystem::path*, Schedule*, OpenMap, Choice, Section, List>
      value;
  std::string_view help{};
  /// Also applies to a list's items and a schedule's values.
  Range range{};
  /// A config that names this option's component must give it.
  bool required = false;
  /// For text that may be a path: makes it independent of the folder that it was written in.
  std::string (*anchor)(const std::string& text, const std::filesystem::path& folder) = nullptr;
  /// Why a config may not set it, as where it belongs to another task. It is then neither checked nor written.
  std::string_view refusal{};
  /// Its schedule may count epochs.
  bool takes_epochs = false;
  /// Both are set for a Defaulted field.
  std::function<bool()> is_given{};
  std::function<void()> set_given{};
};

/// `option` describes the field's value.
template <class T>
[[nodiscard]] Option defaulted(Defaulted<T>& field, Option option) {
  option.is_given = [&field] { return field.is_given(); };
  option.set_given = [&field] { field.set_given(); };
  return option;
}

/// For a value that an Option can point to.
template <class T>
[[nodiscard]] Option defaulted(std::string_view name, Defaulted<T>& field, std::string_view help, Range range = {}) {
  return defaulted(field, {name, &field.get(), help, range});
}

[[nodiscard]] Options operator+(Options first, const Options& second);

template <class... Visitors>
struct Overloaded : Visitors... {
  using Visitors::operator()...;
};
template <class... Visitors>
Overloaded(Visitors...) -> Overloaded<Visitors...>;

/// `names` are in the order of the enum's values.
template <class Enum>
  requires std::is_enum_v<Enum>
[[nodiscard]] Choice choice_of(Enum& value, std::vector<std::string_view> names) {
  return {std::move(names), [&value] { return static_cast<std::size_t>(value); },
          [&value](std::size_t index) { value = static_cast<Enum>(index); }};
}

/// `names` are in the order of the alternatives. Choosing one gives it its defaults.
template <class... Kinds>
[[nodiscard]] Choice choice_of(std::variant<Kinds...>& value, std::vector<std::string_view> names) {
  return {std::move(names), [&value] { return value.index(); },
          [&value](std::size_t index) {
            std::size_t place = 0;
            ((place++ == index ? void(value.template emplace<Kinds>()) : void()), ...);
          }};
}

/// A list of numbers, of texts, or of structs that have a `describe`.
template <class Item>
[[nodiscard]] List list_of(std::vector<Item>& items) {
  return {[&items] { return items.size(); }, [&items](std::size_t size) { items.assign(size, Item{}); },
          [&items](std::size_t index) {
            if constexpr (std::is_arithmetic_v<Item> || std::is_same_v<Item, std::string>) {
              return Option{"", &items.at(index)};
            } else {
              return Option{"", describe(items.at(index))};
            }
          }};
}

template <class Item>
[[nodiscard]] List one_or_list_of(std::vector<Item>& items, decltype(List::number) or_number = {}) {
  List list = list_of(items);
  list.takes_one = true;
  list.number = or_number;
  return list;
}

/// For a struct that has a `describe`, and is there only if a config gives it.
template <class Item>
[[nodiscard]] Section optional_section(std::optional<Item>& item) {
  const auto draft = std::make_shared<Item>(item.value_or(Item{}));
  Section section = describe(*draft);
  section.is_unset = [&item] { return !item; };
  section.after_reading = [&item, draft] { item = *draft; };
  return section;
}

/// The same options, each with this refusal unless `applies`.
[[nodiscard]] Options only_if(bool applies, std::string_view refusal, Options options);

[[nodiscard]] Section describe(Schedule& schedule, Range range);

/// A list option's item, which has the list's range and anchor.
[[nodiscard]] Option item_of(const Option& list, std::size_t index);

/// The number that may stand in place of a list option, if one may.
[[nodiscard]] std::optional<Option> number_of(const Option& list);

/// The section that an option is, or can be written as.
[[nodiscard]] std::optional<Section> section_of(const Option& option);

/// What the option takes, in words: "a number from 0 to 1".
[[nodiscard]] std::string expectation(const Option& option);

/// Throws OptionError for the first value that is not allowed. `key` is the option's own dotted path.
void validate(const Option& option, const std::string& key);

[[nodiscard]] std::string join_key(std::string_view parent, std::string_view child);

}  // namespace knurl
