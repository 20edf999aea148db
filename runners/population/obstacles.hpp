// Whether the kernels can train a run.
#pragma once

#include <optional>
#include <string>

#include "knurl/envs/plugin.h"
#include "runners/tasks/task.hpp"

namespace knurl::population {

/// All that a member's kernels need of its plan. The experiment has every default.
struct MemberPlan {
  MemberPlan(Experiment given, EnvSpec spec);

  Experiment experiment;
  EnvSpec env;
  bool is_ppo;
  Spaces spaces;
  /// The one that acts, and then the target or the critic.
  std::vector<EstimatorSpec> nets;
  std::size_t table_rows;
  std::size_t minibatches = 0;

  // Of a row in shared memory: the part that the nets take, and all of it.
  [[nodiscard]] int net_floats() const;
  [[nodiscard]] int row_floats() const;
  [[nodiscard]] double device_bytes() const;
};

/// Null unless it is a plugin that has been built with CUDA.
[[nodiscard]] const KnurlCuda* cuda_extension_of(const EnvOptions& env);

/// What the kernels cannot run, in words.
[[nodiscard]] std::optional<std::string> find_obstacle(const Experiment& experiment, const TaskPlan& plan);

}  // namespace knurl::population
