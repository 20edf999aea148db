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
}

/// The field of `now` that stands for each of `before`, or none unless each has one. A number's name must agree, as its
/// scale comes with it.
std::vector<Field> pair_up(std::span<const Field> now, std::span<const Field> before) {
  std::map<std::string, const Field*> by_name;
  for (const Field& field : now) by_name[column_key(field.name)] = &field;
  std::vector<Field> ordered;
  for (const Field& old : before) {
    const Field* found =
        now.size() == 1 && old.kind != Field::Kind::number ? now.data() : by_name[column_key(old.name)];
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

Splitter inherit_split(Splitter own, Corpus& corpus, Encoding& encoding, const SplitRecord& earlier) {
  SplitRecord& split = encoding.split;
  if (split.rows != earlier.rows || split.fractions == SplitRecord().fractions) return own;
  if (split.hash != earlier.hash || split.fractions != earlier.fractions) {
    corpus.callbacks().note(
        "warning: net.init_from had as many rows. If they are these, it was trained on some that are now held out");
    return own;
  }
  corpus.callbacks().note("The rows are those of net.init_from, and keep its split");
  return std::exchange(split.seed, earlier.seed) == earlier.seed ? own : corpus.count(encoding);
}

void inherit_fields(Encoding& encoding, const Encoding& earlier, bool keeps_head, const LoadCallbacks& callbacks) {
  callbacks.note(
      take_over(encoding, earlier, Field::Role::feature)
          ? "The features keep the order, categories and statistics of net.init_from"
          : "warning: net.init_from had other features or transforms, so the statistics are this data's own");
  for (const Field::Role role : {Field::Role::target, Field::Role::extra}) {
    if (keeps_head && !take_over(encoding, earlier, role)) {
      callbacks.note("warning: the head of net.init_from was trained for other targets");
    }
  }
}

}  // namespace knurl::supervised
