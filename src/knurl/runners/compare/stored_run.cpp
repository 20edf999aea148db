#include "knurl/runners/compare/stored_run.hpp"

#include <algorithm>
#include <array>

#include "knurl/core/files.hpp"
#include "knurl/runners/config/config.hpp"
#include "knurl/runners/config/parse.hpp"
#include "knurl/runners/config/write.hpp"
#include "knurl/runners/describe.hpp"
#include "knurl/runners/run_folder.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_result_bytes = 16 << 20;

bool changes_no_score(const std::string& key) {
  return key == "seed" || key == "comment" || key == "train.tensorboard" || key.starts_with("exports.") ||
         (key.starts_with("train.") && key.find("_every_") != std::string::npos);
}

}  // namespace

StoredRun::StoredRun(fs::path run) : folder(std::move(run)), settings(Json::object()) {
  // A run's config extends no other file, so none is read.
  const fs::path file = config_of_run(folder);
  Experiment experiment =
      Config(config::parse(read_file(file, config::most_bytes), {file.string(), folder}), {}).experiment();
  for (auto& [key, value] : config::leaves_of(config::to_json({"", describe(experiment)}))) {
    if (!changes_no_score(key)) settings[key] = std::move(value);
  }
  task = experiment.task;
  seed = experiment.seed;
  metric = experiment.eval.best_by;
  if (metric.empty()) metric = experiment.task == TaskType::agent ? "mean_return" : "loss";
  goal = experiment.train.stop_at;
}

std::vector<fs::path> find_runs(const fs::path& folder) {
  std::error_code ignored;
  if (is_regular_file(folder / "config.yaml", ignored) && is_regular_file(metrics_file(folder), ignored))
    return {folder};
  std::vector<fs::path> runs;
  for (fs::directory_iterator entry(folder, ignored); entry != end(entry); entry.increment(ignored)) {
    if (entry->is_symlink(ignored) || !entry->is_directory(ignored) ||
        entry->path().filename().string().starts_with('.'))
      continue;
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

bool is_lower_better(const std::string& metric) {
  return std::ranges::count(std::array{"loss", "mse", "rmse", "mae"}, folded(metric.substr(0, metric.find('/')))) > 0;
}

}  // namespace knurl
