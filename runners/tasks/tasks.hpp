// The two kinds of Task, behind `make_task`. Their experiment is valid, and has its defaults.
#pragma once

#include "envs/driver.hpp"
#include "runners/formats/model_file.hpp"
#include "runners/store/transfer.hpp"
#include "runners/tasks/task.hpp"

namespace knurl {

[[nodiscard]] std::unique_ptr<Task> make_agent_task(Experiment& experiment, const TaskSetting& setting);

[[nodiscard]] supervised::Recipe supervised_recipe(const Experiment& experiment);
/// Checkpoints hold this text, so it must not change.
[[nodiscard]] std::string supervised_signature(TaskType task, const NetPlan& net);
/// `initial` is what `net.init_from` names, or empty.
[[nodiscard]] TaskPlan plan_supervised_task(Experiment& experiment, const TaskSetting& setting,
                                            const InitialModel& initial);
[[nodiscard]] std::unique_ptr<Task> make_supervised_task(Experiment& experiment, const TaskSetting& setting,
                                                         const InitialModel& initial);

/// `eval.best_by`, which must be among the `known`; by default, the first of them.
[[nodiscard]] std::string choose_best_by(const EvalOptions& eval, const std::vector<std::string>& known);

}  // namespace knurl
