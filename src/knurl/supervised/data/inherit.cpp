#include "knurl/supervised/data/inherit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "knurl/core/option.hpp"
#include "knurl/supervised/readers/words.hpp"

namespace knurl::supervised {
namespace {

bool is_alike(const Field& now, const Field& before) {
  return (now.kind == before.kind || (now.is_array() && before.is_array())) && now.shape == before.shape &&
         now.ids.has_value() == before.ids.has_value() && now.mean.size() == before.mean.size();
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

/// Returns false, and changes nothing, unless every field has its like.
bool take_over(Encoding& encoding, std::span<const Field> now, std::span<const Field> before) {
  if (now.size() != before.size()) return false;
  std::vector<Field> ordered;
  for (const Field& old : before) {
    const auto found = now.size() == 1 ? now.begin()
                                       : std::ranges::find(now, column_key(old.name),
                                                           [](const Field& field) { return column_key(field.name); });
    if (found == now.end() || !is_alike(*found, old)) return false;
    take_over(ordered.emplace_back(*found), old);
  }
  std::ranges::move(ordered, encoding.fields.begin() + (now.data() - encoding.fields.data()));
  return true;
}

}  // namespace

void inherit(Encoding& encoding, const Encoding& earlier, bool keeps_head, const Watcher& watcher) {
  watcher.note(take_over(encoding, encoding.features(), earlier.features())
                   ? "The features keep the order, categories and statistics of net.init_from"
                   : "warning: net.init_from had other features or transforms, so the statistics are this data's own");

  const std::span<const Field> targets = encoding.with(Field::Role::target);
  const std::span<const Field> before = earlier.with(Field::Role::target);
  if (!keeps_head || targets.empty() || before.size() != targets.size()) return;
  const std::vector<std::string>& labels = targets.front().vocabulary.values();
  for (std::size_t i = 0; i < labels.size() && before.front().kind == Field::Kind::category; ++i) {
    const auto place = before.front().vocabulary.find(labels[i], true);
    // Numbers in the data mean places, which must not move.
    if (place && (*place == i || !targets.front().is_numbered)) continue;
    throw OptionError("net.init_from", fmt::format("its head has no output for the label {}; add head to net.exclude",
                                                   quote(labels[i])));
  }
  take_over(encoding, targets, before);
}

}  // namespace knurl::supervised
