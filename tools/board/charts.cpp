#include "tools/board/charts.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "tools/compare/comparison.hpp"

namespace knurl::board {
namespace {

constexpr std::size_t band_points = 150;
constexpr std::size_t most_lines = 8;
constexpr std::size_t most_charts = 48;
constexpr std::size_t most_label_bytes = 80;
/// On the time axis, a series counts microseconds in place of steps.
constexpr double ticks_per_second = 1e6;

using Runs = std::vector<const ChartedRun*>;

/// Each line is of some runs.
struct Lines {
  Lines(const Runs& runs, bool keeps_apart) {
    std::vector<const StoredRun*> stored(runs.size());
    std::ranges::transform(runs, stored.begin(), &ChartedRun::stored);
    const Grouping grouping = group_runs(stored);
    if (!keeps_apart) keys = grouping.telling_keys;
    for (const std::vector<std::size_t>& places : grouping.groups) {
      for (const std::size_t place : places) {
        if (keeps_apart || place == places.front()) each.emplace_back();
        each.back().push_back(runs[place]);
      }
    }
  }

  /// It names a setting only if that tells the line from one that the settings before it do not.
  [[nodiscard]] std::string label(const Runs& line) const {
    const StoredRun& own = *line.front()->stored;
    std::vector<const StoredRun*> rivals;
    rivals.reserve(each.size());
    for (const Runs& other : each) rivals.push_back(other.front()->stored);
    std::vector<std::string> telling;
    for (const std::string& key : keys) {
      const auto differs = [&, text = setting_text(own.settings, key)](const StoredRun* rival) {
        return setting_text(rival->settings, key) != text;
      };
      if (std::erase_if(rivals, differs) > 0) telling.push_back(key);
    }
    std::string text = label_of(own, telling);
    if (line.size() > 1 || (!telling.empty() && text.size() <= most_label_bytes)) return text;
    return line.front()->id;
  }

  std::vector<Runs> each;
  std::vector<std::string> keys;
};

Series series_of(const ChartedRun& run, const std::string& metric, bool by_time) {
  if (by_time && !run.seconds_per_step) return {};
  Series series = run.curves->series(metric);
  for (Point& point : series) {
    if (by_time) point.step = std::llround(static_cast<double>(point.step) * *run.seconds_per_step * ticks_per_second);
  }
  return series;
}

/// The best lines, in the order of `lines`, so that they keep their colours from one metric to the next.
Json chart_of(const Lines& lines, const std::string& metric, bool by_time) {
  std::vector<std::pair<const Runs*, std::vector<Band>>> drawn;
  for (const Runs& line : lines.each) {
    std::vector<Series> own;
    for (const ChartedRun* run : line) own.push_back(series_of(*run, metric, by_time));
    if (std::vector<Band> bands = bands_over(own, band_points); !bands.empty()) {
      drawn.emplace_back(&line, std::move(bands));
    }
  }
  const std::size_t count = drawn.size();
  const bool names_a_split = metric.starts_with("eval/") || metric.starts_with("train/");
  const StoredRun& first = *lines.each.front().front()->stored;
  const double sign = first.is_lower_better(metric.substr(names_a_split ? metric.find('/') + 1 : 0)) ? 1 : -1;
  std::ranges::stable_sort(drawn, {}, [&](const auto& one) { return sign * one.second.back().middle.value; });
  drawn.resize(std::min(count, most_lines));
  std::ranges::sort(drawn, {}, [](const auto& one) { return one.first; });

  Json shown = Json::array();
  for (const auto& [line, bands] : drawn) {
    Json points = Json::array();
    for (const auto& [step, middle] : bands) {
      points.push_back(
          {static_cast<double>(step) / (by_time ? ticks_per_second : 1), middle.value, middle.low, middle.high});
    }
    shown.push_back({{"label", lines.label(*line)},
                     {"runs", line->size()},
                     {"points", points},
                     {"color", lines.each.size() > most_lines ? shown.size()
                                                              : static_cast<std::size_t>(line - lines.each.data())}});
  }
  return {{"problem", first.problem}, {"metric", metric}, {"lines", shown}, {"count", count}};
}

std::string usual_metric(const StoredRun& run, const std::set<std::string>& names) {
  for (const std::string& name : {"eval/" + run.metric, std::string("return"), std::string("loss")}) {
    if (names.contains(name)) return name;
  }
  return names.empty() ? "eval/" + run.metric : *names.begin();
}

}  // namespace

Json charts_of(const std::vector<ChartedRun>& runs, const ChartWish& wish) {
  std::map<std::string, Runs> problems;
  for (const ChartedRun& run : runs) problems[run.stored->problem].push_back(&run);
  std::set<std::string> all_names;
  Json charts = Json::array();
  for (const auto& [problem, own] : problems) {
    std::set<std::string> names;
    for (const ChartedRun* run : own) {
      for (const std::string& name : run->curves->names()) names.insert(name);
    }
    all_names.insert(names.begin(), names.end());
    std::vector<std::string> metrics = wish.metrics;
    std::erase_if(metrics, [&](const std::string& metric) { return !names.contains(metric); });
    if (metrics.empty()) metrics = {usual_metric(*own.front()->stored, names)};
    const Lines lines(own, wish.keeps_runs_apart);
    for (const std::string& metric : metrics) {
      if (charts.size() < most_charts) charts.push_back(chart_of(lines, metric, wish.by_time));
    }
  }
  return {{"metrics", all_names}, {"charts", charts}};
}

}  // namespace knurl::board
