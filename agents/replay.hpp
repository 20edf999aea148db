// What agents that learn from a replay share: their options, and when they learn.
#pragma once

#include "agents/algorithm.hpp"
#include "memories/memory.hpp"

namespace knurl {

[[nodiscard]] Options replay_fields(AgentOptions& options);

/// The parts of a plan that are not nets.
[[nodiscard]] AgentPlan plan_replay(const AgentContext& context);

/// One rank's replay.
class ReplayLearning {
 public:
  ReplayLearning(const AgentContext& context, std::size_t batch_rows);

  [[nodiscard]] Memory& memory() { return *memory_; }
  /// How many to make at this environment step.
  [[nodiscard]] std::int64_t updates_due(std::int64_t step);
  /// Call it after restoring the memory.
  void forget() { can_sample_ = false; }

 private:
  AgentOptions options_;
  const Team& team_;
  std::unique_ptr<Memory> memory_;
  bool can_sample_ = false;
};

}  // namespace knurl
