#include "supervised/data/number_tally.hpp"

#include <algorithm>
#include <cfloat>
#include <numeric>

namespace knurl::supervised {
namespace {

constexpr double most_ids = 1 << 24;
constexpr std::size_t sampled_rows = 4096;
/// A bin's input runs from minus this to plus this, so that many bins do not drown the other inputs.
constexpr float bin_reach = 0.25;

float finite(double value) { return static_cast<float>(std::clamp<double>(value, -FLT_MAX, FLT_MAX)); }

}  // namespace

void NumberTally::Moments::add(double value) {
  if (std::isnan(value)) return;
  if (count++ == 0) origin = value;
  sum += value - origin;
  squares += (value - origin) * (value - origin);
  least = std::min(least, value);
  most = std::max(most, value);
}

double NumberTally::Moments::deviation() const {
  const double variance = count > 0 ? squares / count - sum / count * (sum / count) : 0;
  return variance > 0 ? std::sqrt(variance) : 1;
}

NumberTally::NumberTally(const Field& field, const DataOptions& data)
    : needs_fill_(!field.is_array() || field.role != Field::Role::feature ||
                  (!field.is_bytes && data.missing != DataOptions::Missing::error)),
      as_read_(needs_fill_ ? field.shape.back() : 0),
      transformed_(field.step<StandardizeValues>() != nullptr || field.step<BinValues>() != nullptr ? field.shape.back()
                                                                                                    : 0) {}

void NumberTally::sample(const auto& row) {
  const std::size_t place = offered_ < sampled_rows ? offered_ : random_.below(offered_ + 1);
  if (offered_++ < sampled_rows) sample_.resize(offered_ * row.size());
  if (place < sampled_rows) {
    std::ranges::transform(row, &sample_[place * row.size()], [](double value) { return static_cast<float>(value); });
  }
}

template <class Number>
double NumberTally::add(const Field& field, std::span<Number> values) {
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
  if (field.step<BinValues>() != nullptr) sample(values);
  return sum;
}

double NumberTally::add(Cursor& cursor, std::size_t index) {
  const Field& field = cursor.fields()[index];
  if (field.is_array()) {
    return needs_fill_ || field.ids || !transformed_.empty() ? add(field, cursor.array(index).values) : 0;
  }
  double value = cursor.number(index);
  if (field.step<RelativeValues>() != nullptr) {
    double& last = last_.try_emplace(cursor.path().string() + cursor.series(), value).first->second;
    if (value != last) sample(std::array{std::abs(value - std::exchange(last, value))});
  }
  return add(field, std::span(&value, 1));
}

/// The piecewise linear encoding of Gorishniy et al. (2022), between quantiles.
void NumberTally::add_ramps(Field& field, std::size_t bins) const {
  const std::size_t width = transformed_.size();
  for (std::size_t i = 0; i < width; ++i) {
    const Moments& all = transformed_[i];
    const auto scaled = [&](double value) {
      return all.count > 0 ? finite((value - all.mean()) / all.deviation()) : 0;
    };
    // It follows a trend for as far again as training went, but not to a value that is wildly out.
    field.ramps.push_back({i, finite(all.mean()), finite(1 / all.deviation()), scaled(2 * all.least - all.most),
                           scaled(2 * all.most - all.least)});
  }
  for (std::size_t i = 0; i < width; ++i) {
    std::vector<float> values;
    for (std::size_t at = i; at < sample_.size(); at += width) {
      if (!std::isnan(sample_[at])) values.push_back(sample_[at]);
    }
    std::ranges::sort(values);
    std::vector<double> edges;
    for (std::size_t edge = 0; edge <= bins && !values.empty(); ++edge) {
      edges.push_back(values[edge * (values.size() - 1) / bins]);
    }
    edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
    for (std::size_t edge = 1; edges.size() > 2 && edge < edges.size(); ++edge) {
      field.ramps.push_back({i, finite(std::midpoint(edges[edge - 1], edges[edge])),
                             finite(2 * bin_reach / (edges[edge] - edges[edge - 1])), -bin_reach, bin_reach});
    }
  }
}

void NumberTally::finish(Field& field) {
  for (const Moments& channel : as_read_) field.fill.push_back(channel.mean());
  if (field.ids == 0) field.ids = static_cast<std::size_t>(std::min(largest_ + 1, most_ids));
  if (const auto* bins = field.step<BinValues>()) return add_ramps(field, static_cast<std::size_t>(bins->count));
  for (const Moments& channel : transformed_) {
    field.mean.push_back(channel.mean());
    field.deviation.push_back(channel.deviation());
  }
  if (field.step<RelativeValues>() == nullptr) return;
  // A small change, as the smallest series has them.
  std::ranges::sort(sample_);
  std::array<double, 2> change{0, sample_.empty() ? 1.0 : sample_[sample_.size() / 10]};
  field.transform(std::span<double>(change));
  field.least_scale = std::max(std::abs(change[1] - change[0]), 1e-6);
}

}  // namespace knurl::supervised
