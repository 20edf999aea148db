// What agents that learn from a rollout share: their options, their plan and their returns.
#pragma once

#include "agents/algorithm.hpp"
#include "memories/rollout.hpp"

namespace knurl {

[[nodiscard]] Options rollout_fields(AgentOptions& options);

/// Of a minibatch, over all ranks.
[[nodiscard]] std::size_t minibatch_rows(const AgentContext& context);
/// How many minibatches make `agent.passes` over every rank's rollout.
[[nodiscard]] std::size_t minibatch_count(const AgentContext& context);

/// The parts of a plan that are not nets.
[[nodiscard]] AgentPlan plan_rollout(const AgentContext& context);
[[nodiscard]] Rollout make_rollout(const AgentContext& context, const Spaces& spaces, bool keeps_masks);

/// Each row's lambda-return, from the value of each row's next observation. With the best Q values that is Peng's
/// Q(lambda). With state values, less the row's own, it is the generalised advantage estimate (Schulman et al., 2016).
void lambda_returns(const Rollout& rollout, std::span<const float> next_values, double lambda,
                    std::span<float> returns);

}  // namespace knurl
