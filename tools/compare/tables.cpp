// A comparison as text, CSV and JSON.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "runners/formats/csv.hpp"
#include "tools/compare/comparison.hpp"

namespace knurl {
namespace {

using Cells = std::vector<std::string>;

Json or_null(const std::optional<double>& number) { return number ? Json(*number) : Json(); }

/// One run has no interval.
Json figures_of(const Group& group) {
  const bool has_interval = group.scores.size() > 1;
  const auto count = [&](const char* status) { return group.others.contains(status) ? group.others.at(status) : 0; };
  return {{"metric", group.metric},
          {"runs", group.scores.size()},
          {"iqm", group.score ? Json(group.score->value) : Json()},
          {"low", has_interval ? Json(group.score->low) : Json()},
          {"high", has_interval ? Json(group.score->high) : Json()},
          {"split", group.split},
          {"validation", or_null(group.validation)},
          {"goal", or_null(group.goal)},
          {"reached", group.goal ? Json(group.reached) : Json()},
          {"steps_to_goal", or_null(group.steps_to_goal)},
          {"seconds_to_goal", or_null(group.seconds_to_goal)},
          {"pruned", count("pruned")},
          {"failed", count("failed")},
          {"unfinished", count("unfinished")}};
}

Cells row_of(const Group& group, const Comparison& comparison, bool has_goals) {
  Cells row;
  for (const std::string& key : comparison.telling_keys) row.push_back(setting_text(group.settings, key));
  std::string runs = std::to_string(group.scores.size());
  for (const auto& [status, count] : group.others) runs += fmt::format(" ({} {})", count, status);
  row.insert(row.end(),
             {runs, group.metric, group.validation ? fmt::format("{:.5g}", *group.validation) : "-",
              group.split.empty() ? "-" : group.split, group.score ? fmt::format("{:.5g}", group.score->value) : "-",
              group.scores.size() > 1 ? fmt::format("{:.5g} to {:.5g}", group.score->low, group.score->high) : "-"});
  if (!has_goals) return row;
  row.insert(row.end(), {group.goal ? fmt::format("{} at {:g}", group.reached, *group.goal) : "-",
                         group.steps_to_goal ? fmt::format("{:.0f}", *group.steps_to_goal) : "-",
                         group.seconds_to_goal ? fmt::format("{:.3g}", *group.seconds_to_goal) : "-"});
  return row;
}

}  // namespace

std::string as_table(const Comparison& comparison) {
  const bool has_goals =
      std::ranges::any_of(comparison.groups, [](const Group& group) { return group.goal.has_value(); });
  std::vector<Cells> rows{comparison.telling_keys};
  rows[0].insert(rows[0].end(), {"runs", "metric", "validation", "final on", "IQM", "95% interval"});
  if (has_goals) rows[0].insert(rows[0].end(), {"reached", "steps to goal", "seconds"});
  for (const Group& group : comparison.groups) rows.push_back(row_of(group, comparison, has_goals));

  std::vector<std::size_t> widths(rows[0].size());
  for (Cells& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      std::ranges::replace_if(row[i], [](unsigned char letter) { return letter < ' '; }, ' ');
      widths[i] = std::max(widths[i], row[i].size());
    }
  }
  std::string text;
  for (const Cells& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) text += fmt::format("{:<{}}  ", row[i], widths[i]);
    text += row.back() + '\n';
  }
  Cells others = comparison.keys;
  std::erase_if(others, [&](const std::string& key) { return std::ranges::count(comparison.telling_keys, key) > 0; });
  return others.empty() ? text : fmt::format("{}These differ with them: {}\n", text, fmt::join(others, ", "));
}

std::string as_csv(const Comparison& comparison) {
  std::string text;
  for (const Group& group : comparison.groups) {
    Json cells = group.settings;
    cells.update(figures_of(group));
    std::vector<Setting> names;
    std::vector<Setting> values;
    for (const auto& item : cells.items()) {
      names.emplace_back(item.key());
      values.emplace_back(item.value().is_null() ? "" : setting_text(cells, item.key()));
    }
    text += (text.empty() ? csv_line(names) : "") + csv_line(values);
  }
  return text;
}

Json as_json(const Comparison& comparison) {
  Json groups = Json::array();
  for (const Group& group : comparison.groups) {
    Json& json = groups.emplace_back(Json{{"settings", group.settings}});
    json.update(figures_of(group));
    json.update({{"seeds", group.seeds}, {"scores", group.scores}, {"names", group.names}});
  }
  return {{"groups", groups}};
}

}  // namespace knurl
