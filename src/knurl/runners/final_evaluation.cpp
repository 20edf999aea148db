#include "knurl/runners/final_evaluation.hpp"

#include "knurl/runners/config/config.hpp"
#include "knurl/runners/run_folder.hpp"

namespace knurl {

std::optional<Evaluation> final_evaluation(const std::filesystem::path& run, std::optional<Checkpoint> checkpoint,
                                           Task& task, std::int64_t seed, const std::function<bool()>& should_stop) {
  const Checkpoint chosen = checkpoint.value_or(default_checkpoint(run));
  const std::int64_t step = load_checkpoint(run, chosen, task);
  std::optional<Metrics> metrics = task.evaluate(Random(seed, "final evaluation"), should_stop);
  if (!metrics) return std::nullopt;
  return Evaluation{chosen, step, std::move(*metrics)};
}

Evaluation evaluate(const std::filesystem::path& run, const EvalRequest& request) {
  std::vector<std::string> overrides = request.overrides;
  if (request.episodes) overrides.push_back("eval.episodes=" + std::to_string(*request.episodes));
  if (request.seed) overrides.push_back("seed=" + std::to_string(*request.seed));
  return Config(config_of_run(run), overrides).use([&](const Experiment& experiment) {
    const std::unique_ptr<Task> task = make_task(experiment, Purpose::evaluation);
    return final_evaluation(run, request.checkpoint, *task, experiment.seed, [] { return false; }).value();
  });
}

}  // namespace knurl
