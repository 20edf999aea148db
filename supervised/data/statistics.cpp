// Vocabularies, means and deviations.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/option.hpp"
#include "supervised/data/number_tally.hpp"
#include "supervised/data/packer.hpp"
#include "supervised/data/survey.hpp"
#include "supervised/readers/limits.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::supervised {
namespace {

using Role = Field::Role;
using LetterCase = DataOptions::LetterCase;

class LabelTally {
 public:
  void add(const Cursor& cursor, std::size_t index) {
    const Field& field = cursor.fields()[index];
    const LetterCase rule = cursor.options().letter_case;
    const std::string label = cursor.is_missing(index) ? "" : cursor.label(index);
    auto& [spelling, count] = seen_.try_emplace(text_key(label, rule != LetterCase::exact), label, 0).first->second;
    ++count;
    if (spelling != label && rule == LetterCase::check && text_key(spelling, false) != text_key(label, false)) {
      throw cursor.error(
          index, fmt::format("found {} beside {}; set data.letter_case to ignore if they are the same, or exact if not",
                             quote(label), quote(spelling)));
    }
    const std::size_t most = field.role != Role::feature ? most_classes
                             : field.ids                 ? most_embedded_values
                                                         : most_one_hot_values;
    if (seen_.size() > most) {
      throw cursor.error(
          index, fmt::format(
                     "found more than the limit of {} different values; if they are ids, add the column to data.ignore",
                     most));
    }
  }

  void finish(Field& field, const DataOptions& data) const {
    std::vector<std::string> values = field.role == Role::target ? data.class_names : std::vector<std::string>();
    const bool counts_up = values.empty() && field.is_numbered;
    for (std::int64_t i = 0; counts_up && i < data.classes.value(); ++i) values.push_back(std::to_string(i));
    field.vocabulary = Vocabulary(values.empty() ? sorted_values() : values);
    field.counts.resize(field.vocabulary.size());
    // One that is out of range is reported, with its row, when the rows are packed.
    for (const auto& [key, entry] : seen_) {
      if (const auto place = find_label(field, entry.first, data)) field.counts[*place] += entry.second;
    }
    if (field.ids > 0 && *field.ids <= field.vocabulary.size()) {
      throw OptionError("net.layers", fmt::format("an embedding's count is {}; column {} needs {}", *field.ids,
                                                  quote(field.name), field.vocabulary.size() + 1));
    }
    if (field.ids) field.ids = field.vocabulary.size() + 1;
  }

 private:
  /// Numbers by size, and then texts whatever their case.
  [[nodiscard]] std::vector<std::string> sorted_values() const {
    std::vector<std::tuple<double, std::string, std::string>> order;
    for (const auto& [key, entry] : seen_) {
      const double number = parse_number(entry.first, DataOptions::Decimal::point).value_or(INFINITY);
      order.emplace_back(std::isnan(number) ? INFINITY : number, lower_case(entry.first), entry.first);
    }
    std::ranges::sort(order);
    std::vector<std::string> values(order.size());
    std::ranges::transform(order, values.begin(), [](const auto& entry) { return std::get<2>(entry); });
    return values;
  }

  /// The first spelling, and the rows.
  std::unordered_map<std::string, std::pair<std::string, double>> seen_;
};

/// Rare values are common. But one that is a usual value with a stray mark is a slip.
void warn_of_misspelling(const Field& field, const Corpus& corpus) {
  std::map<std::string, std::vector<std::size_t>> alike;
  const std::vector<std::string>& values = field.vocabulary.values();
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::string letters = values[i];
    std::erase_if(letters,
                  [](char letter) { return std::string_view(" .,;'\"").find(letter) != std::string_view::npos; });
    if (!looks_numeric(values[i])) alike[letters].push_back(i);
  }
  for (const auto& [letters, places] : alike) {
    const auto [rare, usual] = std::ranges::minmax(places, {}, [&](std::size_t i) { return field.counts[i]; });
    if (field.counts[rare] != 1 || field.counts[usual] < 10) continue;
    corpus.callbacks().warn(fmt::format("column {} has {} in only one training row; is it {}?", quote(field.name),
                                        quote(values[rare]), quote(values[usual])));
  }
}

void check_found(const Field& field, std::size_t values, const Corpus& corpus) {
  const DataOptions& data = corpus.recipe().data;
  const std::size_t classes = field.vocabulary.size();
  if (values == 0) {
    throw OptionError("data", fmt::format("column {} has no value in any training row{}", quote(field.name),
                                          field.role == Role::feature ? "; add it to data.ignore" : ""));
  }
  if (field.kind != Field::Kind::category) return;
  if (field.role == Role::target && data.classes && data.class_names.empty() &&
      std::cmp_not_equal(*data.classes, classes)) {
    throw OptionError("data.classes",
                      fmt::format("found {}, and the training rows have {} labels", *data.classes, classes));
  }
  if (field.role == Role::target && classes < 2) {
    throw OptionError("data.target", fmt::format("every training row has the label {}; expected at least two classes",
                                                 quote(field.vocabulary.values().front())));
  }
  warn_of_misspelling(field, corpus);
  if (values >= 20 && 10 * classes > (field.role == Role::feature ? 9 : 5) * values) {
    corpus.callbacks().warn(fmt::format(
        "column {} has {} different values in {} training rows; {}", quote(field.name), classes, values,
        field.role == Role::feature ? "if it is an id, add it to data.ignore" : "is it a regressor's target?"));
  }
}

}  // namespace

void fit_statistics(Corpus& corpus, Splitter splitter, Encoding& encoding) {
  const Recipe& recipe = corpus.recipe();
  std::vector<Field>& fields = encoding.fields;
  std::vector<NumberTally> numbers;
  numbers.reserve(fields.size());
  for (const Field& field : fields) numbers.emplace_back(field, recipe.data);
  std::vector<LabelTally> labels(fields.size());
  std::vector<std::size_t> values(fields.size());

  encoding.is_one_hot = true;
  for (Cursor cursor(corpus.shards(DataSplit::train), fields, encoding.request(recipe.data), corpus.quiet_callbacks());
       cursor.next();) {
    if (assign_split(splitter, cursor, recipe.task, encoding) != DataSplit::train) continue;
    double flags = 0;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (cursor.is_missing(i)) {
        if (fields[i].role != Role::feature || recipe.data.missing != DataOptions::Missing::impute) continue;
        if (fields[i].kind == Field::Kind::category) labels[i].add(cursor, i);
        // A window carries the last value forward, and an autoencoder would have to rebuild the mark.
        fields[i].marks_missing = fields[i].kind == Field::Kind::number && !fields[i].ids && encoding.window == 0 &&
                                  recipe.task != TaskType::autoencoder;
        continue;
      }
      ++values[i];
      if (fields[i].kind == Field::Kind::category) {
        labels[i].add(cursor, i);
      } else {
        flags += numbers[i].add(cursor, i);
      }
    }
    encoding.is_one_hot = encoding.is_one_hot && flags == 1;
  }

  for (std::size_t i = 0; i < fields.size(); ++i) {
    fields[i].kind == Field::Kind::category ? labels[i].finish(fields[i], recipe.data) : numbers[i].finish(fields[i]);
    check_found(fields[i], values[i], corpus);
  }
  const auto is_large = [](const Field& field) {
    if (!field.steps_text.empty() || field.ids || field.is_flag || field.role == Role::box) return false;
    return field.is_bytes || (field.kind == Field::Kind::number && std::abs(field.fill.front()) > 30);
  };
  if (const auto large = std::ranges::find_if(fields, is_large); large != fields.end()) {
    corpus.callbacks().warn(
        fmt::format("column {} has large numbers, which nets learn badly from; add standardize to data.transforms",
                    quote(large->name)));
  }
}

}  // namespace knurl::supervised
