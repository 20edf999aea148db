#include "knurl/runners/final_evaluation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "knurl/envs/describe.hpp"
#include "knurl/runners/config/config.hpp"
#include "knurl/runners/config/write.hpp"
#include "knurl/runners/describe.hpp"
#include "knurl/runners/run_folder.hpp"

namespace knurl {
namespace {

std::string first_name_of(const std::string& text) { return text.substr(0, text.find_first_of(".=")); }

/// Any other setting would be ignored, or would run the weights in a net that they were not trained in.
void check_applies(const std::string& text) {
  const std::string section = first_name_of(text);
  if (section == "env" || section == "eval" || section == "run" || section == "seed") return;
  throw InputError(
      fmt::format("override {}: it belongs to training; expected a key under env, eval or run, or seed", quote(text)));
}

/// Overrides of `env` are meant for the environment that is scored, which `eval.env` would otherwise hide.
std::vector<std::string> aimed_at_trial(const Experiment& saved, std::vector<std::string> overrides) {
  if (saved.eval.env == EnvOptions() || std::ranges::count(overrides, "env", first_name_of) == 0) return overrides;
  EnvOptions trial = evaluation_env(saved);
  overrides.insert(overrides.begin(), {"env=" + dump(config::to_json({"", describe(trial)})), "eval.env=null"});
  return overrides;
}

}  // namespace

std::optional<Evaluation> final_evaluation(const std::filesystem::path& run, std::optional<Checkpoint> checkpoint,
                                           const Experiment& experiment, const std::function<bool()>& should_stop) try {
  const std::unique_ptr<Task> task = make_task(experiment, Purpose::evaluation, should_stop);
  const Checkpoint chosen = checkpoint.value_or(default_checkpoint(run));
  const std::int64_t step = load_checkpoint(run, chosen, *task);
  std::optional<Metrics> metrics = task->evaluate(Random(experiment.seed, "final evaluation"), should_stop);
  if (!metrics) return std::nullopt;
  return Evaluation{chosen, step, std::move(*metrics)};
} catch (const Error&) {
  if (!should_stop()) throw;
  return std::nullopt;  // Stopping cut the environment off.
}

Evaluation evaluate(const std::filesystem::path& run, const EvalRequest& request) {
  std::vector<std::string> overrides = request.overrides;
  if (request.episodes) overrides.push_back("eval.episodes=" + std::to_string(*request.episodes));
  if (request.seed) overrides.push_back("seed=" + std::to_string(*request.seed));
  const Experiment saved = load_experiment(config_of_run(run));
  const Config config(config_of_run(run), aimed_at_trial(saved, overrides));
  for (const std::string& text : overrides) check_applies(text);
  return config.use([&](Experiment experiment) {
    if (const auto plugin = evaluation_env(experiment).plugin; !plugin.empty() && !exists(plugin)) {
      throw OptionError("env.plugin", plugin.string() + " does not exist; if it has moved, add env.plugin=PATH");
    }
    const bool is_given =
        !experiment.env.wrappers.empty() ||
        std::ranges::any_of(overrides, [](const std::string& text) { return text.starts_with("env.wrappers"); });
    if (is_given && experiment.env.wrappers != saved.env.wrappers) {
      throw OptionError("env.wrappers", "they belong to the checkpoint, and stay when env is replaced; leave them out");
    }
    experiment.env.wrappers = saved.env.wrappers;
    return final_evaluation(run, request.checkpoint, experiment, [] { return false; }).value();
  });
}

}  // namespace knurl
