#include "runners/tasks/final_evaluation.hpp"

#include <algorithm>

#include "runners/config/config.hpp"
#include "runners/store/saved_config.hpp"
#include "runners/tasks/evaluator.hpp"
#include "runners/tasks/progress.hpp"
#include "runners/tasks/tasks.hpp"

namespace knurl {
namespace {

std::optional<Evaluation> evaluate_baseline(const std::filesystem::path& source,
                                            const std::vector<std::string>& overrides, const EvalRequest& request,
                                            const std::function<bool()>& should_stop) {
  std::optional<Evaluation> evaluation;
  std::vector<std::string> warnings;
  const auto play = [&](Experiment experiment) {
    if (experiment.task != TaskType::agent) {
      throw InputError("--policy is for agents; a supervised result has its own baseline");
    }
    experiment.extensions = request.extensions;
    evaluation =
        evaluate_agent(nullptr, experiment, make_callbacks(request.verbosity, should_stop, &warnings), request);
  };
  is_directory(source) ? void(use_saved_config(source, overrides, request.extensions, play))
                       : Config(source, overrides).use(play);
  if (evaluation) evaluation->warnings = warnings;
  return evaluation;
}

}  // namespace

std::optional<Evaluation> final_evaluation(const SavedModel& saved, const Experiment& experiment, TaskSetting setting,
                                           std::unique_ptr<Task> task, const EvalRequest& request) try {
  std::optional<Evaluation> evaluation;
  if (experiment.task == TaskType::agent) {
    evaluation = evaluate_agent(&saved, experiment, setting.callbacks, request);
  } else {
    Experiment own = experiment;
    if (!task) setting.encoding = saved.encoding();
    if (!task) task = make_supervised_task(own, setting, {});
    saved.give_weights(task->plan().signature, [&](const NamedArrays& weights) { task->set_weights(weights); });
    evaluation = task->final_evaluation(setting.callbacks.should_stop);
  }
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
  if (!request.policy.empty()) return evaluate_baseline(run, overrides, request, should_stop);
  std::optional<Evaluation> evaluation;
  const auto of_config = use_saved_config(run, overrides, request.extensions, [&](const Experiment& experiment) {
    if (request.split && experiment.task == TaskType::agent) {
      throw InputError("an agent has no splits; leave --split out");
    }
    if (!request.record.empty() && experiment.task != TaskType::agent) {
      throw InputError("only an agent has episodes; leave --record out");
    }
    const SavedModel saved(run, request.checkpoint);
    std::vector<std::string> warnings = saved.warnings;
    const TaskSetting setting{.callbacks = make_callbacks(request.verbosity, should_stop, &warnings),
                              .split = request.split};
    if (request.seed && experiment.task != TaskType::agent) {
      setting.callbacks.note("--seed changes nothing: the split is the run's own");
    }
    if (saved.provenance) {
      std::ranges::for_each(saved.provenance->warnings_for(sources_of(experiment.env)), setting.callbacks.warn);
    }
    evaluation = final_evaluation(saved, experiment, setting, nullptr, request);
    if (evaluation) evaluation->warnings = warnings;
  });
  if (evaluation) std::ranges::copy(of_config, std::back_inserter(evaluation->warnings));
  return evaluation;
}

}  // namespace knurl
