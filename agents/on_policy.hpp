// What agents that learn from a rollout share: their options, their plan and their returns.
#pragma once

#include "agents/algorithm.hpp"
#include "memories/rollout.hpp"

namespace knurl {

[[nodiscard]] Options rollout_fields(AgentOptions& options);

struct Minibatches {
  /// In each, over all ranks.
  std::size_t rows;
  /// How many make `agent.passes` over every rank's rollout.
  std::size_t count;
  std::size_t sequence_steps;
};

/// Those of a recurrent net hold whole sequences on each rank.
[[nodiscard]] Minibatches minibatches_of(const AgentContext& context, bool is_recurrent = false);

/// The parts of a plan that are not nets.
[[nodiscard]] AgentPlan plan_rollout(const AgentContext& context);
[[nodiscard]] Rollout make_rollout(const AgentContext& context, const Spaces& spaces, bool keeps_masks,
                                   const Minibatches& minibatches);

/// Each row's lambda-return, from the value of each row's next observation. With the best Q values that is Peng's
/// Q(lambda). With state values, less the row's own, it is the generalised advantage estimate (Schulman et al., 2016).
void lambda_returns(const Rollout& rollout, std::span<const float> next_values, double lambda,
                    std::span<float> returns);

}  // namespace knurl
