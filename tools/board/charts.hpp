// Several runs side by side: a chart for each problem and metric.
#pragma once

#include "tools/board/curves.hpp"
#include "tools/compare/stored_run.hpp"

namespace knurl::board {

struct ChartedRun {
  std::string id;
  const StoredRun* stored;
  const Curves* curves;
  /// Its mean, if that is known.
  std::optional<double> seconds_per_step;
};

struct ChartWish {
  /// If none of them is logged, each problem has the metric that chose its best checkpoint.
  std::vector<std::string> metrics;
  bool by_time = false;
  /// Otherwise, runs that differ only in their seed share a band.
  bool keeps_runs_apart = false;
};

/// As the page takes them.
[[nodiscard]] Json charts_of(const std::vector<ChartedRun>& runs, const ChartWish& wish);

}  // namespace knurl::board
