#include "knurl/runners/final_evaluation.hpp"

#include <fmt/format.h>

#include "knurl/core/option.hpp"
#include "knurl/runners/config/config.hpp"
#include "knurl/runners/run_folder.hpp"

namespace knurl {
namespace {

/// Any other setting would be ignored, or would run the weights in a net that they were not trained in.
void check_applies(const std::string& text) {
  const std::string section = text.substr(0, text.find_first_of(".="));
  if (section == "env" || section == "eval" || section == "run" || section == "seed") return;
  throw InputError(
      fmt::format("override {}: it belongs to training; expected a key under env, eval or run, or seed", quote(text)));
}

}  // namespace

std::optional<Evaluation> final_evaluation(const std::filesystem::path& run, std::optional<Checkpoint> checkpoint,
                                           const Experiment& experiment, const std::function<bool()>& should_stop) {
  const std::unique_ptr<Task> task = make_task(experiment, Purpose::evaluation);
  const Checkpoint chosen = checkpoint.value_or(default_checkpoint(run));
  const std::int64_t step = load_checkpoint(run, chosen, *task);
  std::optional<Metrics> metrics = task->evaluate(Random(experiment.seed, "final evaluation"), should_stop);
  if (!metrics) return std::nullopt;
  return Evaluation{chosen, step, std::move(*metrics)};
}

Evaluation evaluate(const std::filesystem::path& run, const EvalRequest& request) {
  std::vector<std::string> overrides = request.overrides;
  if (request.episodes) overrides.push_back("eval.episodes=" + std::to_string(*request.episodes));
  if (request.seed) overrides.push_back("seed=" + std::to_string(*request.seed));
  const Config config(config_of_run(run), overrides);
  for (const std::string& text : overrides) check_applies(text);
  return config.use([&](const Experiment& experiment) {
    if (const auto& plugin = experiment.env.plugin; !plugin.empty() && !exists(plugin)) {
      throw OptionError("env.plugin", plugin.string() + " does not exist; if it has moved, add env.plugin=PATH");
    }
    return final_evaluation(run, request.checkpoint, experiment, [] { return false; }).value();
  });
}

}  // namespace knurl
