// From an experiment to an agent's environment and plan.
#pragma once

#include <memory>

#include "runners/tasks/copies.hpp"
#include "runners/tasks/demonstrations.hpp"
#include "runners/tasks/task.hpp"

namespace knurl {

/// All that is decided before anything large is made.
struct AgentTaskPlan {
  /// Training's, not yet open.
  std::unique_ptr<Env> env;
  Copies copies;
  Spaces spaces;
  TaskPlan plan;
  /// In an update of the net that acts, on this rank.
  std::size_t batch_rows;
  Recording demonstrations;
};

[[nodiscard]] AgentTaskPlan plan_agent_task(Experiment& experiment, const TaskSetting& setting);

}  // namespace knurl
