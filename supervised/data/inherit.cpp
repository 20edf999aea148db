#include "supervised/data/inherit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/option.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::supervised {
namespace {

bool is_alike(const Field& now, const Field& before) {
  return (now.kind == before.kind || (now.is_array() && before.is_array())) && now.shape == before.shape &&
         now.ids.has_value() == before.ids.has_value() && now.steps_text == before.steps_text;
}

void take_over(Field& now, const Field& before) {
  std::vector<double> counts(before.vocabulary.size());
  for (std::size_t i = 0; i < now.counts.size(); ++i) {
    if (const auto place = before.vocabulary.find(now.vocabulary.values()[i], true)) counts[*place] += now.counts[i];
  }
  now.counts = counts;
  now.vocabulary = before.vocabulary;
  now.ids = before.ids;
  now.mean = before.mean;
  now.deviation = before.deviation;
  now.ramps = before.ramps;
  now.marks_missing = before.marks_missing;
  now.least_scale = before.least_scale;
  if (!before.fill.empty()) now.fill = before.fill;
}

/// The field of `now` that stands for each of `before`, or none unless each has one. A number's name must agree, as its
/// scale comes with it.
std::vector<Field> pair_up(std::span<const Field> now, std::span<const Field> before) {
  std::map<std::pair<std::string, std::size_t>, const Field*> by_name;
  for (const Field& field : now) by_name[{column_key(field.name), field.horizon}] = &field;
  std::vector<Field> ordered;
  for (const Field& old : before) {
    const Field* found =
        now.size() == 1 && old.kind != Field::Kind::number ? now.data() : by_name[{column_key(old.name), old.horizon}];
    if (found == nullptr || now.size() != before.size() || by_name.size() < now.size() || !is_alike(*found, old)) {
      return {};
    }
    ordered.push_back(*found);
  }
  return ordered;
}

void check_labels(const Field& now, const Field& before) {
  const std::vector<std::string>& labels = now.vocabulary.values();
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const auto place = before.vocabulary.find(labels[i], true);
    // Numbers in the data mean places, which must not move.
    if (place && (*place == i || !now.is_numbered)) continue;
    throw OptionError("net.init_from", fmt::format("its head has no output for the label {}; add head to net.exclude",
                                                   quote(labels[i])));
  }
}

bool take_over(Encoding& encoding, const Encoding& earlier, Field::Role role) {
  const std::span<const Field> now = encoding.with(role);
  const std::span<const Field> before = earlier.with(role);
  std::vector<Field> ordered = pair_up(now, before);
  for (std::size_t i = 0; i < ordered.size(); ++i) {
    if (role != Field::Role::feature) check_labels(ordered[i], before[i]);
    take_over(ordered[i], before[i]);
  }
  std::ranges::move(ordered, encoding.fields.begin() + (now.data() - encoding.fields.data()));
  return ordered.size() == now.size();
}

}  // namespace

Splitter inherit_split(Splitter own, Corpus& corpus, Encoding& encoding, const Encoding& earlier) {
  SplitRecord& split = encoding.split;
  const SplitRecord& before = earlier.split;
  encoding.seen = earlier.seen;
  if (split.fractions == SplitRecord().fractions) return own;
  const bool has_same_rows = split.rows == before.rows && split.hash == before.hash;
  const bool keeps_test = split.fractions[2] == before.fractions[2] ||
                          (!corpus.recipe().data.test.fraction && !corpus.has_shards(DataSplit::test));
  if (has_same_rows && split.fractions[1] == before.fractions[1] && keeps_test &&
      before.avoided <= earlier.seen.size()) {
    corpus.callbacks().note("The rows are those of net.init_from, and keep its split");
    split = before;
    return corpus.count(encoding);
  }
  if (!earlier.seen.empty()) {
    split = corpus.planned_split();
    split.avoided = earlier.seen.size();
    return corpus.count(encoding);
  }
  if (has_same_rows) {
    throw OptionError(
        "data",
        fmt::format("net.init_from was trained on these rows, so only its own split is fair: validation {} and test {}",
                    before.fractions[1], before.fractions[2]));
  }
  if (!pair_up(encoding.features(), earlier.features()).empty()) {
    corpus.callbacks().warn(
        "net.init_from does not say which rows it was trained on, as a run folder of this Knurl does. If any is among "
        "these, the scores are too good");
  }
  return own;
}

void inherit_fields(Encoding& encoding, const Encoding& earlier, bool keeps_head, const LoadCallbacks& callbacks) {
  if (take_over(encoding, earlier, Field::Role::feature)) {
    callbacks.note("The features keep the order, categories and statistics of net.init_from");
  } else {
    callbacks.warn("net.init_from had other features or transforms, so the statistics are this data's own");
  }
  for (const Field::Role role : {Field::Role::target, Field::Role::extra}) {
    if (keeps_head && !take_over(encoding, earlier, role)) {
      callbacks.warn("the head of net.init_from was trained for other targets");
    }
  }
}

}  // namespace knurl::supervised
