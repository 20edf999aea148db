#include "runners/tasks/final_evaluation.hpp"

#include "runners/store/saved_config.hpp"
#include "runners/tasks/progress.hpp"

namespace knurl {

std::optional<Evaluation> final_evaluation(const SavedModel& saved, const Experiment& experiment, TaskSetting setting,
                                           std::unique_ptr<Task> task) try {
  if (!task && experiment.task != TaskType::agent) setting.encoding = saved.encoding();
  if (!task) task = make_task(experiment, Purpose::evaluation, setting);
  saved.give_weights(task->plan().signature, [&](const NamedArrays& weights) { task->set_weights(weights); });
  std::optional<Evaluation> evaluation = task->final_evaluation(setting.callbacks.should_stop);
  if (evaluation) std::tie(evaluation->checkpoint, evaluation->step) = std::tie(saved.checkpoint, saved.step);
  return evaluation;
} catch (const Error&) {
  if (!setting.callbacks.should_stop()) throw;
  return std::nullopt;  // Stopping cut the environment off.
}

Evaluation evaluate(const std::filesystem::path& run, const EvalRequest& request) {
  return evaluate_run(run, request, [] { return false; }).value();
}

std::optional<Evaluation> evaluate_run(const std::filesystem::path& run, const EvalRequest& request,
                                       const std::function<bool()>& should_stop) {
  std::vector<std::string> overrides = request.overrides;
  if (request.episodes) overrides.push_back("eval.episodes=" + std::to_string(*request.episodes));
  if (request.seed) overrides.push_back("seed=" + std::to_string(*request.seed));
  std::optional<Evaluation> evaluation;
  use_saved_config(run, overrides, request.extensions, [&](const Experiment& experiment) {
    if (request.split && experiment.task == TaskType::agent) {
      throw InputError("an agent has no splits; leave --split out");
    }
    const TaskSetting setting{.callbacks = make_callbacks(request.verbosity, should_stop), .split = request.split};
    if (request.seed && experiment.task != TaskType::agent) {
      setting.callbacks.note("--seed changes nothing: the split is the run's own");
    }
    evaluation = final_evaluation(SavedModel(run, request.checkpoint), experiment, setting);
  });
  return evaluation;
}

}  // namespace knurl
