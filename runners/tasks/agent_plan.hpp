// From an experiment to an agent's environment and plan.
#pragma once

#include <memory>

#include "envs/driver.hpp"
#include "runners/tasks/copies.hpp"
#include "runners/tasks/demonstrations.hpp"
#include "runners/tasks/task.hpp"

namespace knurl {

/// All that is decided before anything large is made.
struct AgentTaskPlan {
  /// Training's, not yet open.
  std::unique_ptr<Env> env;
  Copies copies;
  /// In a game, these and the net are the first team's.
  Spaces spaces;
  TaskPlan plan;
  /// In an update of the net that acts, on this rank.
  std::size_t batch_rows;
  Recording demonstrations;
};

[[nodiscard]] AgentTaskPlan plan_agent_task(Experiment& experiment, const TaskSetting& setting);
[[nodiscard]] std::unique_ptr<Task> make_game_task(const Experiment& experiment, const TaskSetting& setting,
                                                   AgentTaskPlan planned);

// What the task of one agent and that of a game share.

[[nodiscard]] DriverOptions driver_options(const Experiment& experiment, const EnvSpec& spec);
/// Returns false, and says why, if restoring has had to start new episodes.
[[nodiscard]] bool persist_episodes(EnvDriver& env, const Archive& archive, const TaskPlan& plan,
                                    const LoadCallbacks& callbacks);
/// Throws Error if the scores lack that metric.
[[nodiscard]] std::optional<Metrics> checked_for(const std::string& best_by, std::optional<Metrics> scores);

}  // namespace knurl
