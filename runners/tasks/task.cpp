#include <fmt/format.h>

#include <algorithm>

#include "runners/config/defaults.hpp"
#include "runners/config/describe.hpp"
#include "runners/store/transfer.hpp"
#include "runners/tasks/agent_plan.hpp"
#include "runners/tasks/tasks.hpp"

namespace knurl {
namespace {

InitialModel prepare_experiment(Experiment& experiment, const TaskSetting& setting) {
  experiment = with_defaults(std::move(experiment));
  validate(experiment);
  InitialModel initial = setting.resumes ? InitialModel() : read_initial_model(experiment.net);
  carry_preprocessing(initial, experiment);
  return initial;
}

}  // namespace

std::string choose_best_by(const EvalOptions& eval, const std::vector<std::string>& known) {
  if (eval.best_by.empty()) return known.front();
  const auto found = std::ranges::find(known, folded(eval.best_by), folded);
  if (found != known.end()) return *found;
  throw OptionError("eval.best_by", fmt::format("found {}, which is not among the metrics; {}", quote(eval.best_by),
                                                suggest_among(eval.best_by, known)));
}

void check_ranks(const Experiment& experiment, std::size_t ranks) {
  if (static_cast<std::size_t>(experiment.train.batch_size) >= ranks) return;
  throw OptionError("train.batch_size", fmt::format("found {}; it is the total over {} ranks, and each needs a row",
                                                    experiment.train.batch_size.get(), ranks));
}

TaskPlan plan_task(Experiment& experiment, const TaskSetting& setting) {
  const InitialModel initial = prepare_experiment(experiment, setting);
  TaskPlan plan = experiment.task == TaskType::agent ? plan_agent_task(experiment, setting).plan
                                                     : plan_supervised_task(experiment, setting, initial);
  if (!initial.arrays.empty()) {
    NamedArrays weights = initial_weights(plan.net, Random(experiment.seed, "weights"));
    std::ignore = transfer(initial.arrays, experiment.net, plan.net, weights);
  }
  return plan;
}

std::unique_ptr<Task> make_task(Experiment& experiment, const TaskSetting& setting) {
  const InitialModel initial = prepare_experiment(experiment, setting);
  check_ranks(experiment, setting.team->size());
  std::unique_ptr<Task> task = experiment.task == TaskType::agent ? make_agent_task(experiment, setting)
                                                                  : make_supervised_task(experiment, setting, initial);
  if (!initial.arrays.empty()) {
    NamedArrays weights = task->weights();
    for (const std::string& line : transfer(initial.arrays, experiment.net, task->plan().net, weights)) {
      setting.callbacks.note(line);
    }
    task->set_weights(weights);
  }
  if (!setting.resumes) task->pretrain();
  return task;
}

}  // namespace knurl
