// From an experiment to an agent's environments and plan.
#pragma once

#include "runners/tasks/copies.hpp"
#include "runners/tasks/tasks.hpp"

namespace knurl {

/// All that is decided before anything large is made.
struct Preparation {
  /// Not yet open. It is training's, unless the task only evaluates.
  std::unique_ptr<Env> env;
  Copies copies;
  Spaces spaces;
  TaskPlan plan;
};

[[nodiscard]] Preparation prepare(const Experiment& experiment, Purpose purpose, const TaskSetting& setting);

/// The one that it is scored in. Errors name `eval.env` where that is what was written.
[[nodiscard]] std::unique_ptr<Env> make_eval_env(const Experiment& experiment,
                                                 const std::function<bool()>& should_stop);
[[nodiscard]] std::unique_ptr<EnvDriver> open_eval_env(const Experiment& experiment, std::unique_ptr<Env> env,
                                                       std::size_t copies, bool needs_masks);

}  // namespace knurl
