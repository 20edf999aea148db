#include "tools/compare/stored_run.hpp"

#include <algorithm>
#include <array>

#include "core/files.hpp"
#include "runners/config/config.hpp"
#include "runners/config/describe.hpp"
#include "runners/config/parse.hpp"
#include "runners/config/secrets.hpp"
#include "runners/config/write.hpp"
#include "runners/store/provenance.hpp"
#include "runners/store/run_folder.hpp"
#include "runners/store/steering.hpp"
#include "supervised/metrics.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_result_bytes = 16 << 20;

bool changes_no_score(const std::string& key) {
  constexpr std::array idle{"seed",     "comment",     "train.tensorboard", "env.timeout_seconds", "env.working_folder",
                            "data.dir", "data.mirror", "run.mirror"};
  return std::ranges::count(idle, key) > 0 || key.starts_with("exports.") ||
         (key.starts_with("train.") && key.find("_every_") != std::string::npos);
}

/// An option that is text may choose another game. A number is more likely what a sweep varies.
std::string problem_of(const Json& settings) {
  constexpr std::array naming{"env.id",      "env.plugin",     "env.name",       "env.gym",
                              "env.connect", "env.pettingzoo", "env.open_spiel", "data.dataset",
                              "data.train",  "data.target",    "data.train.0",   "data.target.0"};
  std::string words;
  for (const auto& [key, value] : settings.items()) {
    if (!value.is_string() || (std::ranges::count(naming, key) == 0 && !key.starts_with("env.options."))) continue;
    const std::string text = value;
    const bool is_file = text.starts_with('/') && fs::path(text).has_filename();
    if (!text.empty()) words += (words.empty() ? "" : ", ") + (is_file ? fs::path(text).filename().string() : text);
  }
  return words;
}

}  // namespace

StoredRun::StoredRun(fs::path run) : folder(std::move(run)), settings(Json::object()) {
  Experiment experiment = Config(written_tree(folder), {}).experiment();
  experiment.run.threads = std::max<std::int64_t>(experiment.run.threads, 1);  // As a sweep would set it.
  for (auto& [key, value] : config::leaves_of(config::without_secrets(config::to_json(experiment)))) {
    if (!changes_no_score(key)) settings[key] = std::move(value);
  }
  if (const std::optional<Provenance> provenance = Provenance::of(folder)) {
    for (const auto& [key, hash] : provenance->sources) settings["hash of " + key] = hash;
  }
  Json edits = Json::array();
  for (Json edit : steering::read_edits(folder)) {
    if (edit["action"] == "set") edits.push_back({edit["step"], edit["key"], edit["value"]});
  }
  if (!edits.empty()) settings["edits"] = dump(edits);
  for (const MetricOptions& one : experiment.metrics) {
    if (!one.name.empty() && supervised::is_error(one.type)) errors.push_back(folded(one.name));
  }
  task = experiment.task;
  problem = problem_of(settings);
  seed = experiment.seed;
  metric = experiment.eval.best_by;
  if (metric.empty()) metric = experiment.task == TaskType::agent ? "mean_return" : "loss";
  if (read_result(folder)["best_is"] == "lowest") errors.push_back(folded(metric));
  goal = experiment.train.stop_at;
}

std::vector<fs::path> find_runs(const fs::path& folder) {
  std::error_code ignored;
  if (is_regular_file(folder / "config.yaml", ignored) && is_regular_file(metrics_file(folder), ignored)) {
    return {folder};
  }
  std::vector<fs::path> runs;
  for (fs::directory_iterator entry(folder, ignored); entry != end(entry); entry.increment(ignored)) {
    if (entry->is_symlink(ignored) || !entry->is_directory(ignored) ||
        entry->path().filename().string().starts_with('.')) {
      continue;
    }
    std::ranges::move(find_runs(entry->path()), std::back_inserter(runs));
  }
  std::ranges::sort(runs);
  return runs;
}

Json read_result(const fs::path& run) try {
  const Json result = parse_shallow(read_file(result_file(run), most_result_bytes));
  return result.contains("status") && result["status"].is_string() ? result : Json::object();
} catch (const InputError&) {
  return Json::object();
}

bool StoredRun::is_lower_better(const std::string& name) const {
  return std::ranges::count(errors, folded(name)) + std::ranges::count(errors, folded(name.substr(0, name.find('/')))) >
         0;
}

}  // namespace knurl
