#include "tools/compare/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/random.hpp"

namespace knurl {
namespace {

constexpr std::size_t resamples = 2000;

double interquartile_mean(std::span<const double> sorted) {
  const std::span middle = sorted.subspan(sorted.size() / 4, sorted.size() - sorted.size() / 4 * 2);
  return std::accumulate(middle.begin(), middle.end(), 0.0) / static_cast<double>(middle.size());
}

}  // namespace

double quantile(std::span<const double> sorted, double share) {
  const double place = share * static_cast<double>(sorted.size() - 1);
  const double low = sorted[static_cast<std::size_t>(place)];
  const double high = sorted[static_cast<std::size_t>(std::ceil(place))];
  return std::isinf(high) ? high : std::lerp(low, high, place - std::floor(place));
}

Estimate estimate(std::vector<double> values) {
  std::ranges::sort(values);
  Random random(0, "bootstrap");
  std::vector<double> means(resamples);
  std::vector<double> sample(values.size());
  for (double& mean : means) {
    for (double& value : sample) value = values[random.below(values.size())];
    std::ranges::sort(sample);
    mean = interquartile_mean(sample);
  }
  std::ranges::sort(means);
  return {interquartile_mean(values), quantile(means, 0.025), quantile(means, 0.975)};
}

Series thinned(const Series& series, std::size_t count) {
  if (series.size() <= count) return series;
  Series thin;
  for (std::size_t part = 0; part < count; ++part) {
    const std::size_t first = part * series.size() / count;
    const std::size_t end = (part + 1) * series.size() / count;
    double mean = 0;
    for (std::size_t i = first; i < end; ++i) mean += series[i].value / static_cast<double>(end - first);
    thin.push_back({series[end - 1].step, mean});
  }
  return thin;
}

std::vector<Band> bands_over(std::span<const Series> runs, std::size_t count) {
  Series steps;
  for (const Series& run : runs) steps.insert(steps.end(), run.begin(), run.end());
  std::ranges::sort(steps, {}, &Point::step);
  steps.erase(std::ranges::unique(steps, {}, &Point::step).begin(), steps.end());

  std::vector<Band> bands;
  for (const auto [step, unused] : thinned(steps, count)) {
    std::vector<double> values;
    for (const Series& run : runs) {
      const auto later = std::ranges::upper_bound(run, step, {}, &Point::step);
      if (later != run.begin()) values.push_back(std::prev(later)->value);
    }
    std::ranges::sort(values);
    bands.push_back({step, {interquartile_mean(values), quantile(values, 0.25), quantile(values, 0.75)}});
  }
  return bands;
}

}  // namespace knurl
