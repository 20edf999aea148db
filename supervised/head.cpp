#include "supervised/head.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace knurl::supervised {
namespace {

void restore_targets(const Encoding& encoding, std::vector<double>& answer) {
  double* next = answer.data();
  for (const Field& field : encoding.with(Field::Role::target)) next = field.restore(next);
}

void add_box(std::span<const float> box, std::vector<double>& answer) {
  for (const float side : box.first(4)) answer.push_back(std::clamp(side / box_spread + 0.5, 0.0, 1.0));
  for (const auto low : {answer.end() - 4, answer.end() - 3}) {
    if (low[0] > low[2]) std::swap(low[0], low[2]);
  }
}

}  // namespace

void Head::read(std::span<const float> net_outputs, const Batch& batch, std::size_t row, const Encoding& encoding,
                std::vector<double>& answer) const {
  const std::span<const float> own = net_outputs.first(outputs);
  answer.assign(own.begin(), own.end());
  if (outputs < names.size()) answer.insert(answer.begin(), -answer.front());
  if (has_sigmoid) {
    for (double& value : answer) value = 1 / (1 + std::exp(-value));
  } else if (kind == Kind::classes) {
    const double largest = std::ranges::max(answer);
    for (double& value : answer) value = std::exp(value - largest);
  } else if (kind == Kind::values) {
    batch.add_last(row, answer);
    restore_targets(encoding, answer);
  }
  if (kind == Kind::classes) {
    const double sum = std::accumulate(answer.begin(), answer.end(), 0.0);
    for (double& value : answer) value = sum > 0 ? value / sum : 1 / static_cast<double>(answer.size());
  }
  if (has_box) add_box(net_outputs.subspan(outputs), answer);
}

std::string Head::baseline_name(const Encoding& encoding) const {
  const auto lacks_means = [](const Field& field) { return field.counts.empty() && field.fill.empty(); };
  if (kind == Kind::reconstruction || std::ranges::any_of(encoding.with(Field::Role::target), lacks_means)) return "";
  return has_classes() ? "majority" : encoding.anchors().empty() ? "mean" : "last value";
}

void Head::read_baseline(const Batch& batch, std::size_t row, const Encoding& encoding,
                         std::vector<double>& answer) const {
  answer.clear();
  for (const Field& field : encoding.with(Field::Role::target)) {
    const double rows = std::accumulate(field.counts.begin(), field.counts.end(), 0.0);
    for (const double count : field.counts) answer.push_back(count / rows);
    if (!field.counts.empty()) continue;
    for (std::size_t i = 0; i < field.packed_size(); ++i) answer.push_back(field.fill[i % field.fill.size()]);
    field.transform(std::span(answer).last(field.packed_size()));
  }
  if (kind == Kind::values) {
    batch.repeat_last(row, answer);
    restore_targets(encoding, answer);
  }
  if (has_box) answer.insert(answer.end(), {0, 0, 1, 1});
}

void Head::read_truth(const Batch& batch, std::size_t row, const Encoding& encoding,
                      std::vector<double>& answer) const {
  const std::span<const float> all = kind == Kind::reconstruction ? batch.inputs_of(row) : batch.truths_of(row);
  answer.assign(all.begin(), all.begin() + std::ssize(names));
  if (kind == Kind::values) restore_targets(encoding, answer);
  if (has_box) add_box(all.subspan(names.size()), answer);
}

}  // namespace knurl::supervised
