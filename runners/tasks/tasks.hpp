// The two kinds of Task, behind `make_task`. Their experiment is valid, and has its defaults.
#pragma once

#include "envs/driver.hpp"
#include "runners/formats/model_file.hpp"
#include "runners/tasks/task.hpp"

namespace knurl {

[[nodiscard]] AgentRecipe agent_recipe(const Experiment& experiment, Purpose purpose);
[[nodiscard]] TaskPlan plan_agent_task(const Experiment& experiment, const TaskSetting& setting);
[[nodiscard]] std::unique_ptr<Task> make_agent_task(const Experiment& experiment, Purpose purpose,
                                                    const TaskSetting& setting);

/// An agent with no weights yet, and one copy of the environment that it is scored in.
struct Player {
  std::unique_ptr<Agent> agent;
  std::unique_ptr<EnvDriver> env;
};
[[nodiscard]] Player make_player(const Experiment& experiment,
                                 const std::function<std::unique_ptr<Env>(std::unique_ptr<Env>)>& wrap);

[[nodiscard]] supervised::Recipe supervised_recipe(const Experiment& experiment);
/// Checkpoints hold this text, so it must not change.
[[nodiscard]] std::string supervised_signature(TaskType task, const NetPlan& net);
/// `origin` is what `net.init_from` names, or empty.
[[nodiscard]] TaskPlan plan_supervised_task(const Experiment& experiment, const TaskSetting& setting,
                                            const ModelFile& origin);
[[nodiscard]] std::unique_ptr<Task> make_supervised_task(const Experiment& experiment, const TaskSetting& setting,
                                                         const ModelFile& origin);

/// `eval.best_by`, which must be among the `known`; by default, the first of them.
[[nodiscard]] std::string choose_best_by(const EvalOptions& eval, const std::vector<std::string>& known);

}  // namespace knurl
