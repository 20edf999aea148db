// The defaults that depend on the task.
#include "runners/config/describe.hpp"

namespace knurl {

LossOptions Experiment::usual_loss(TaskType task) {
  if (task == TaskType::agent) return Huber{};
  return AutomaticLoss{};
}

TrainOptions Experiment::usual_train(TaskType task) {
  if (task == TaskType::agent) return {};
  return {.steps = -1, .summary_every_steps = 100};
}

EvalOptions Experiment::usual_eval(TaskType task) {
  EvalOptions options;
  if (task != TaskType::agent) options.every_steps = -1;
  return options;
}

RunOptions Experiment::usual_run(TaskType task) { return {.threads = task == TaskType::agent ? 1 : 0}; }

Experiment with_defaults(Experiment experiment) {
  if (experiment.task == TaskType::agent) return experiment;
  if (experiment.train.steps == -1 && !experiment.train.epochs) experiment.train.epochs = 10;
  if (experiment.eval.every_steps == -1 && !experiment.eval.every_epochs) experiment.eval.every_epochs = 1;
  return experiment;
}

}  // namespace knurl
