// Vocabularies, means and deviations.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/option.hpp"
#include "supervised/data/packer.hpp"
#include "supervised/data/survey.hpp"
#include "supervised/readers/limits.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::supervised {
namespace {

using Role = Field::Role;
using LetterCase = DataOptions::LetterCase;

constexpr double most_ids = 1 << 24;

/// Sums of the distances from the first value, which stay exact where the values are large and close.
struct Moments {
  double origin = 0;
  double count = 0;
  double sum = 0;
  double squares = 0;

  void add(double value) {
    if (std::isnan(value)) return;
    if (count++ == 0) origin = value;
    sum += value - origin;
    squares += (value - origin) * (value - origin);
  }
  [[nodiscard]] double mean() const { return count > 0 ? origin + sum / count : 0; }
  /// 1 for a constant, which is then only centred.
  [[nodiscard]] double deviation() const {
    const double variance = count > 0 ? squares / count - sum / count * (sum / count) : 0;
    return variance > 0 ? std::sqrt(variance) : 1;
  }
};

class NumberTally {
 public:
  NumberTally(const Field& field, const DataOptions& data)
      : needs_fill_(!field.is_array() || field.is_flag ||
                    (!field.is_bytes && data.missing != DataOptions::Missing::error)),
        as_read_(needs_fill_ ? field.shape.back() : 0),
        transformed_(field.standardizes() ? field.shape.back() : 0) {}

  /// Returns the sum of the row's values.
  double add(Cursor& cursor, std::size_t index) {
    const Field& field = cursor.fields()[index];
    if (!field.is_array()) {
      double value = cursor.number(index);
      return add(field, std::span(&value, 1));
    }
    return needs_fill_ || field.ids || !transformed_.empty() ? add(field, cursor.array(index).values) : 0;
  }

  void finish(Field& field) const {
    for (const Moments& channel : as_read_) field.fill.push_back(channel.mean());
    for (const Moments& channel : transformed_) {
      field.mean.push_back(channel.mean());
      field.deviation.push_back(channel.deviation());
    }
    if (field.ids == 0) field.ids = static_cast<std::size_t>(std::min(largest_ + 1, most_ids));
  }

 private:
  template <class Number>
  double add(const Field& field, std::span<Number> values) {
    const auto add_to = [&](std::vector<Moments>& channels) {
      for (std::size_t start = 0; !channels.empty() && start < values.size(); start += channels.size()) {
        for (std::size_t i = 0; i < channels.size(); ++i) channels[i].add(values[start + i]);
      }
    };
    if (field.ids) largest_ = std::max<double>(largest_, std::ranges::max(values));
    const double sum = field.is_flag ? std::accumulate(values.begin(), values.end(), 0.0) : 0;
    add_to(as_read_);
    field.transform(values);
    add_to(transformed_);
    return sum;
  }

  bool needs_fill_;
  std::vector<Moments> as_read_;
  std::vector<Moments> transformed_;
  double largest_ = 0;
};

class LabelTally {
 public:
  void add(const Cursor& cursor, std::size_t index) {
    const Field& field = cursor.fields()[index];
    const LetterCase rule = cursor.options().letter_case;
    const std::string label = cursor.label(index);
    auto& [spelling, count] =
        seen_.try_emplace(rule == LetterCase::exact ? label : lower_case(label), label, 0).first->second;
    ++count;
    if (spelling != label && rule == LetterCase::check) {
      throw cursor.error(
          index, fmt::format("found {} beside {}; set data.letter_case to ignore if they are the same, or exact if not",
                             quote(label), quote(spelling)));
    }
    const std::size_t most = field.role != Role::feature ? most_classes
                             : field.ids                 ? most_embedded_values
                                                         : most_one_hot_values;
    if (seen_.size() > most) {
      throw cursor.error(index, fmt::format("found more than the limit of {} different values; if they are dates or "
                                            "ids, add the column to data.ignore",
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
  const auto rare = std::ranges::find(field.counts, 1);
  if (values >= 10 * classes && rare != field.counts.end()) {
    corpus.callbacks().warn(fmt::format("column {} has {} in only one training row; is it misspelt?", quote(field.name),
                                        quote(field.vocabulary.values()[rare - field.counts.begin()])));
  }
  if (values >= 20 && 2 * classes > values) {
    corpus.callbacks().warn(fmt::format("column {} has {} different values in {} training rows; {}", quote(field.name),
                                        classes, values,
                                        field.role == Role::feature ? "if it is an id or a date, add it to data.ignore"
                                                                    : "is it a regressor's target?"));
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
  for (Cursor cursor(corpus.shards(DataSplit::train), fields, {&recipe.data}, corpus.quiet_callbacks());
       cursor.next();) {
    if (assign_split(splitter, cursor, recipe.task, encoding) != DataSplit::train) continue;
    double flags = 0;
    for (std::size_t i = 0; i < fields.size(); ++i) {
      if (cursor.is_missing(i)) continue;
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
