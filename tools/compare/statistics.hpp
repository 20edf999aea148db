// Summaries over seeds, as Agarwal et al. (2021) advise.
#pragma once

#include <span>
#include <vector>

#include "runners/store/metrics_log.hpp"

namespace knurl {

struct Estimate {
  double value;
  double low;
  double high;
};

/// The interquartile mean, as SciPy's `trim_mean(values, 0.25)`, with a 95% percentile bootstrap. Needs a value.
[[nodiscard]] Estimate estimate(std::vector<double> values);

/// Of sorted values, between the two nearest.
[[nodiscard]] double quantile(std::span<const double> sorted, double share);

struct Band {
  std::int64_t step;
  /// The interquartile mean, from the lower quartile to the upper.
  Estimate middle;
};

/// At most `count` points, each the mean of a stretch.
[[nodiscard]] Series thinned(const Series& series, std::size_t count);

/// At no more than `count` steps. A run counts from its first point on, and keeps its last value once it ends.
[[nodiscard]] std::vector<Band> bands_over(std::span<const Series> runs, std::size_t count);

}  // namespace knurl
