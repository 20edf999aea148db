#include <fmt/format.h>

#include <algorithm>

#include "runners/config/describe.hpp"
#include "runners/store/transfer.hpp"
#include "runners/tasks/tasks.hpp"

namespace knurl {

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
                                                    experiment.train.batch_size, ranks));
}

TaskPlan plan_task(const Experiment& given, const TaskSetting& setting) {
  const Experiment experiment = with_defaults(given);
  validate(experiment);
  const ModelFile origin = read_origin(experiment.net);
  TaskPlan plan = experiment.task == TaskType::agent ? plan_agent_task(experiment, setting)
                                                     : plan_supervised_task(experiment, setting, origin);
  if (!origin.arrays.empty()) {
    NamedArrays weights = initial_weights(plan.net, Random(experiment.seed, "weights"));
    std::ignore = transfer(origin.arrays, experiment.net, plan.net, weights);
  }
  return plan;
}

std::unique_ptr<Task> make_task(const Experiment& given, Purpose purpose, const TaskSetting& setting) {
  const Experiment experiment = with_defaults(given);
  validate(experiment);
  check_ranks(experiment, setting.team->size());
  const ModelFile origin = purpose == Purpose::training && !setting.resumes ? read_origin(experiment.net) : ModelFile();
  std::unique_ptr<Task> task = experiment.task == TaskType::agent ? make_agent_task(experiment, purpose, setting)
                                                                  : make_supervised_task(experiment, setting, origin);
  if (!origin.arrays.empty()) {
    NamedArrays weights = task->weights();
    for (const std::string& line : transfer(origin.arrays, experiment.net, task->plan().net, weights)) {
      setting.callbacks.note(line);
    }
    task->set_weights(weights);
  }
  return task;
}

}  // namespace knurl
