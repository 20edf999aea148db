#include "tools/compare/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <set>

#include "core/option.hpp"
#include "runners/store/run_folder.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t curve_points = 200;

std::vector<StoredRun> read_runs(const std::vector<fs::path>& folders) {
  std::vector<StoredRun> runs;
  std::set<fs::path> seen;
  for (const fs::path& folder : folders) {
    const std::vector<fs::path> found = find_runs(folder);
    if (found.empty()) throw InputError(folder.string() + (exists(folder) ? " holds no run" : " does not exist"));
    for (const fs::path& run : found) {
      try {
        if (seen.insert(canonical(run)).second) runs.emplace_back(run);
      } catch (const InputError& error) {
        std::cerr << fmt::format("warning: {}\nLeaving that run out\n", error.what());
      }
    }
  }
  if (runs.empty()) throw InputError("no run could be read");
  return runs;
}

double number_in(const Json& json, const std::string& key) {
  return json.contains(key) && json[key].is_number() ? json[key].get<double>() : NAN;
}

/// A config may spell a metric in any case.
std::string as_logged(const std::string& metric, const Json& metrics) {
  std::vector<std::string> known;
  for (const auto& item : metrics.items()) known.push_back(item.key());
  const auto found = std::ranges::find(known, folded(metric), folded);
  if (found == known.end()) {
    throw InputError(fmt::format("it has no metric {}; {}", quote(metric), suggest_among(metric, known)));
  }
  return *found;
}

std::optional<double> median_of(std::vector<double> values) {
  std::ranges::sort(values);
  const double median = values.empty() ? HUGE_VAL : quantile(values, 0.5);
  return std::isfinite(median) ? std::optional(median) : std::nullopt;
}

/// The step of the first evaluation that meets it, or infinity.
double steps_to(double goal, const Series& evaluations, bool lower_is_better) {
  const auto first = std::ranges::find_if(
      evaluations, [&](const Point& at) { return lower_is_better ? at.value <= goal : at.value >= goal; });
  return first == evaluations.end() ? HUGE_VAL : static_cast<double>(first->step);
}

void add_runs(Group& group, const std::vector<const StoredRun*>& runs, bool wants_curves) {
  std::vector<Series> curves;
  std::vector<double> validations;
  std::vector<double> steps;
  std::vector<double> seconds;
  for (const StoredRun* run : runs) {
    Json result = read_result(run->folder);
    const std::string status = result.value("status", "");
    const bool is_scored = !result["metrics"].empty();
    if (!is_scored || status == "pruned") ++group.others[is_scored || status == "failed" ? status : "unfinished"];
    if (!is_scored) continue;
    if (std::ranges::count(group.seeds, run->seed) > 0) {
      std::cerr << fmt::format("warning: {} repeats another run's settings and seed, so it is left out\n",
                               run->folder.string());
      continue;
    }
    group.metric = naming_file(run->folder, [&] { return as_logged(group.metric, result["metrics"]); });
    const double score = number_in(result["metrics"], group.metric);
    if (std::isnan(score)) {
      ++group.others["undefined"];
      continue;
    }
    group.seeds.push_back(run->seed);
    group.scores.push_back(score);
    group.names.push_back(as_utf8(place_of(run->folder).filename()));
    group.split = result.value("split", "episodes");
    const Series evaluations = read_series(run->folder, "eval/" + group.metric);
    double validation = number_in(result["splits"]["validation"], group.metric);
    for (const Point& point : evaluations) {
      if (!result.contains("split")) {
        validation = group.lower_is_better ? std::fmin(validation, point.value) : std::fmax(validation, point.value);
      }
      group.mean_evaluation += point.value / static_cast<double>(evaluations.size() * runs.size());
    }
    if (!std::isnan(validation)) validations.push_back(validation);
    if (wants_curves) curves.push_back(thinned(evaluations, curve_points));
    if (!group.goal) continue;
    const bool stopped_there =
        status == "reached_goal" && group.goal == run->goal && folded(group.metric) == folded(run->metric);
    const double all_steps = number_in(result, "steps");
    steps.push_back(stopped_there ? all_steps : steps_to(*group.goal, evaluations, group.lower_is_better));
    seconds.push_back(steps.back() / all_steps * number_in(result, "train_seconds"));
    group.reached += std::isfinite(steps.back()) ? 1 : 0;
  }
  if (!group.scores.empty()) group.score = estimate(group.scores);
  if (!validations.empty()) group.validation = estimate(validations).value;
  group.steps_to_goal = median_of(steps);
  group.seconds_to_goal = median_of(seconds);
  group.curve = bands_over(curves, curve_points);
}

}  // namespace

Grouping group_runs(std::span<const StoredRun* const> runs) {
  // Each key's values, where a run has it.
  std::vector<std::string> order;
  std::map<std::string, std::vector<const Json*>> columns;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    for (const auto& [key, value] : runs[i]->settings.get_ref<const Json::object_t&>()) {
      const auto [column, is_new] = columns.try_emplace(key, runs.size());
      if (is_new) order.push_back(key);
      column->second[i] = &value;
    }
  }

  Grouping grouping;
  std::vector<std::size_t> group_of(runs.size());
  std::size_t count = runs.empty() ? 0 : 1;
  for (const std::string& key : order) {
    const std::vector<const Json*>& column = columns[key];
    if (std::ranges::all_of(column, [&](const Json* value) { return value != nullptr && *value == *column[0]; })) {
      continue;
    }
    grouping.keys.push_back(key);
    std::map<std::pair<std::size_t, std::string>, std::size_t> finer;
    for (std::size_t i = 0; i < runs.size(); ++i) {
      group_of[i] =
          finer.try_emplace({group_of[i], column[i] != nullptr ? dump(*column[i]) : ""}, finer.size()).first->second;
    }
    if (std::exchange(count, finer.size()) < finer.size()) grouping.telling_keys.push_back(key);
  }
  grouping.groups.resize(count);
  for (std::size_t i = 0; i < runs.size(); ++i) grouping.groups[group_of[i]].push_back(i);
  return grouping;
}

std::string setting_text(const Json& settings, const std::string& key) {
  const Json value = settings.value(key, Json());
  return value.is_null() ? "-" : value.is_string() ? value.get<std::string>() : dump(value);
}

std::string label_of(const StoredRun& run, const std::vector<std::string>& keys) {
  std::string label;
  for (const std::string& key : keys) {
    label += fmt::format("{}{}={}", label.empty() ? "" : ", ", key, setting_text(run.settings, key));
  }
  return keys.empty() ? "all runs" : label;
}

Comparison compare(const CompareRequest& request) {
  const std::vector<StoredRun> stored = read_runs(request.folders);
  std::vector<const StoredRun*> runs(stored.size());
  std::ranges::transform(stored, runs.begin(), [](const StoredRun& run) { return &run; });
  const Grouping grouping = group_runs(runs);

  Comparison comparison{grouping.keys, grouping.telling_keys};
  for (const std::vector<std::size_t>& places : grouping.groups) {
    const StoredRun& first = *runs[places.front()];
    const bool is_own_metric = request.metric.empty() || folded(request.metric) == folded(first.metric);
    Group group{label_of(first, grouping.telling_keys), Json::object(), is_own_metric ? first.metric : request.metric,
                request.goal || !is_own_metric ? request.goal : first.goal};
    group.lower_is_better = first.is_lower_better(group.metric);
    for (const std::string& key : grouping.keys) group.settings[key] = first.settings.value(key, Json());
    std::vector<const StoredRun*> own(places.size());
    std::ranges::transform(places, own.begin(), [&](std::size_t place) { return runs[place]; });
    std::ranges::stable_sort(own, {}, &StoredRun::seed);
    add_runs(group, own, request.wants_curves);
    comparison.groups.push_back(std::move(group));
  }
  const bool validates =
      std::ranges::all_of(comparison.groups, [](const Group& group) { return group.validation || !group.score; });
  std::ranges::stable_sort(comparison.groups, {}, [&](const Group& group) {
    const double sign = group.lower_is_better ? 1 : -1;
    const double score = !group.score ? HUGE_VAL : sign * (validates ? *group.validation : group.score->value);
    return std::tuple(group.metric, score, sign * group.mean_evaluation);
  });
  return comparison;
}

}  // namespace knurl
