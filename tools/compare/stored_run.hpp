// What a run folder says of its run, without its checkpoints.
#pragma once

#include <optional>

#include "knurl/supervised/options.hpp"
#include "runners/formats/json.hpp"
#include "runners/store/metrics_log.hpp"

namespace knurl {

struct StoredRun {
  /// Throws InputError if its config cannot be read.
  explicit StoredRun(std::filesystem::path run);

  [[nodiscard]] bool is_lower_better(const std::string& name) const;

  std::filesystem::path folder;
  /// By dotted key, less those that change no score, and the seed. Any `edits` from the board count as one, and so
  /// does the hash of each thing that it read.
  Json settings;
  TaskType task;
  /// Its environment or its data, in a few words.
  std::string problem;
  std::int64_t seed;
  /// `eval.best_by`, or its default.
  std::string metric;
  std::optional<double> goal;
  /// The metrics that are, folded.
  std::vector<std::string> errors{"loss", "mse", "rmse", "mae"};
};

/// The runs at or under `folder`, sorted. It follows no link below it.
[[nodiscard]] std::vector<std::filesystem::path> find_runs(const std::filesystem::path& folder);

/// Its result.json, or an empty object if that is missing or damaged.
[[nodiscard]] Json read_result(const std::filesystem::path& run);

}  // namespace knurl
