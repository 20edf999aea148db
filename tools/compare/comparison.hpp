// Runs, grouped by the settings in which they differ.
#pragma once

#include "tools/compare/statistics.hpp"
#include "tools/compare/stored_run.hpp"

namespace knurl {

struct Grouping {
  /// The settings in which any two runs differ.
  std::vector<std::string> keys;
  /// As few of them as tell the groups apart.
  std::vector<std::string> telling_keys;
  /// Each has runs that differ in their seed alone, by their places.
  std::vector<std::vector<std::size_t>> groups;
};

[[nodiscard]] Grouping group_runs(std::span<const StoredRun* const> runs);
/// For people: text has no quotes, and what is not set is a dash.
[[nodiscard]] std::string setting_text(const Json& settings, const std::string& key);
/// "key=value, ..." for these keys.
[[nodiscard]] std::string label_of(const StoredRun& run, const std::vector<std::string>& keys);

struct CompareRequest {
  std::vector<std::filesystem::path> folders{};
  /// By default, each run's `eval.best_by` and `train.stop_at`.
  std::string metric{};
  std::optional<double> goal{};
  bool wants_curves = false;
};

struct Group {
  std::string label;
  /// Only those that differ.
  Json settings;
  std::string metric;
  std::optional<double> goal;
  bool lower_is_better = false;
  /// Of the runs that have a final evaluation.
  std::vector<std::int64_t> seeds{};
  std::vector<double> scores{};
  std::vector<std::string> names{};
  std::optional<Estimate> score{};
  /// The split that those are from, or `episodes`.
  std::string split{};
  /// What ranks the groups, so that they are not chosen by the scores that they report: the same for the validation
  /// rows, or for the best of an agent's periodic evaluations. The mean of all of those breaks a tie.
  std::optional<double> validation{};
  double mean_evaluation = 0;
  /// How many runs are pruned, failed or unfinished.
  std::map<std::string, std::size_t> others{};
  std::size_t reached = 0;
  /// Medians, if more than half have reached it.
  std::optional<double> steps_to_goal{};
  std::optional<double> seconds_to_goal{};
  std::vector<Band> curve{};
};

struct Comparison {
  std::vector<std::string> keys;
  std::vector<std::string> telling_keys;
  /// The best first.
  std::vector<Group> groups{};
};

/// Names on stderr each run that it must leave out. Throws InputError if there is none to compare.
[[nodiscard]] Comparison compare(const CompareRequest& request);

[[nodiscard]] std::string as_table(const Comparison& comparison);
[[nodiscard]] std::string as_csv(const Comparison& comparison);
[[nodiscard]] Json as_json(const Comparison& comparison);
[[nodiscard]] std::string as_svg(const Comparison& comparison);

}  // namespace knurl
