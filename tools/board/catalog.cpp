#include "tools/board/catalog.hpp"

#include <algorithm>
#include <set>

#include "core/option.hpp"
#include "runners/store/run_folder.hpp"
#include "runners/store/run_lock.hpp"
#include "runners/store/steering.hpp"
#include "supervised/describe.hpp"

namespace knurl::board {
namespace {

namespace fs = std::filesystem;

Json points_of(const Series& series) {
  Json points = Json::array();
  for (const auto [step, value] : series) points.push_back({step, value});
  return points;
}

std::optional<double> seconds_per_step(const fs::path& run) {
  Json live = read_live(run);
  Json result = read_result(run);
  const Json seconds = live.is_null() ? result["train_seconds"] : live["seconds"];
  const Json steps = live.is_null() ? result["steps"] : live["step"];
  if (!seconds.is_number() || !steps.is_number() || steps <= 0) return std::nullopt;
  return seconds.get<double>() / steps.get<double>();
}

}  // namespace

Json read_live(const fs::path& run) {
  std::streamoff start = 0;
  const std::vector<Json> lines = steering::read_lines(live_file(run), start);
  return !lines.empty() && is_being_trained(run) ? lines.front() : Json();
}

void Catalog::scan() {
  std::map<std::string, Entry> found;
  for (const fs::path& folder : find_runs(root_)) {
    // As the page will send it back, where a name is not UTF-8.
    const std::string id = as_utf8(folder.lexically_relative(root_).string());
    auto old = entries_.extract(id);
    refresh(found.emplace(id, old ? std::move(old.mapped()) : Entry{folder}).first->second);
  }
  entries_ = std::move(found);
}

void Catalog::refresh(Entry& entry) const try {
  const fs::path config = entry.folder / "config.yaml";
  if (canonical(entry.folder) != entry.folder) throw InputError("it has become a link");
  for (const fs::path& file : {config, metrics_file(entry.folder), result_file(entry.folder), edits_file(entry.folder),
                               live_file(entry.folder)}) {
    const fs::file_status status = symlink_status(file);
    if (exists(status) && !is_regular_file(status)) {
      throw InputError(file.filename().string() + " is no plain file, and the board follows no link");
    }
  }
  std::error_code missing;
  const auto written = std::max(last_write_time(config), last_write_time(edits_file(entry.folder), missing));
  if (entry.stored && written == entry.written) return;
  entry = {entry.folder, written, StoredRun(entry.folder), "", std::move(entry.curves)};
} catch (const std::exception& error) {
  entry = {.folder = entry.folder, .problem = error.what()};
}

Catalog::Entry& Catalog::sound_entry(const std::string& id) {
  if (!entries_.contains(id)) scan();
  const auto found = entries_.find(id);
  if (found == entries_.end()) throw InputError("there is no run " + quote(id));
  refresh(found->second);
  if (!found->second.stored) throw InputError(found->second.problem);
  return found->second;
}

Json Catalog::summary_of(const std::string& id, const Entry& entry) try {
  if (!entry.stored) throw InputError(entry.problem);
  const StoredRun& stored = *entry.stored;
  Json result = read_result(entry.folder);
  Json summary{{"id", id},
               {"task", name_of(stored.task)},
               {"metric", stored.metric},
               {"status", result["status"]},
               {"step", result["steps"]},
               {"budget", stored.settings.value("train.steps", Json())},
               {"score", nullptr}};
  if (result["metrics"].contains(stored.metric)) summary["score"] = result["metrics"][stored.metric];
  if (result["error"].is_string()) summary["problem"] = result["error"];
  if (!summary["step"].is_number()) summary["step"] = last_step(entry.folder);
  if (!summary["status"].is_null()) return summary;

  summary["status"] = is_being_trained(entry.folder) ? "training" : "interrupted";
  if (Json live = read_live(entry.folder); !live.is_null()) {
    summary.update({{"budget", live["budget"]}, {"step", std::max(summary["step"], live["step"])}});
    if (live["paused"] == true) summary["status"] = "paused";
  }
  return summary;
} catch (const std::exception& error) {
  return {{"id", id},  {"status", "damaged"}, {"problem", error.what()},
          {"step", 0}, {"budget", nullptr},   {"score", nullptr}};
}

Json Catalog::list() {
  const std::scoped_lock lock(mutex_);
  scan();
  Json runs = Json::array();
  for (const auto& [id, entry] : entries_) runs.push_back(summary_of(id, entry));
  return {{"root", root_.string()}, {"runs", runs}};
}

Json Catalog::run(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = sound_entry(id);
  entry.curves.update(entry.folder);
  Json json = summary_of(id, entry);
  json["settings"] = {{"seed", entry.stored->seed}};
  json["seconds_per_step"] = seconds_per_step(entry.folder).value_or(0);
  json["settings"].update(entry.stored->settings);
  json.update(
      {{"live", read_live(entry.folder)}, {"edits", steering::read_edits(entry.folder)}, {"curves", Json::object()}});
  for (const std::string& name : entry.curves.names()) json["curves"][name] = points_of(entry.curves.series(name));
  return json;
}

Json Catalog::compare(const std::vector<std::string>& ids, const ChartWish& wish) {
  const std::scoped_lock lock(mutex_);
  if (entries_.empty()) scan();
  const std::set<std::string> wanted(ids.begin(), ids.end());
  std::vector<ChartedRun> runs;
  for (auto& [id, entry] : entries_) {
    if (!wanted.contains(id)) continue;
    refresh(entry);
    if (!entry.stored) continue;
    entry.curves.update(entry.folder);
    runs.push_back({id, &*entry.stored, &entry.curves, wish.by_time ? seconds_per_step(entry.folder) : std::nullopt});
  }
  return charts_of(runs, wish);
}

std::pair<fs::path, TaskType> Catalog::find(const std::string& id) {
  const std::scoped_lock lock(mutex_);
  const Entry& entry = sound_entry(id);
  return {entry.folder, entry.stored->task};
}

}  // namespace knurl::board
