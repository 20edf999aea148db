// A net of action values: its options, and its plan.
#pragma once

#include "agents/algorithm.hpp"

namespace knurl {

[[nodiscard]] NetInput observation_input(const Spaces& spaces);
/// For any net that learns values.
[[nodiscard]] Loss value_loss(const AgentRecipe& recipe);

[[nodiscard]] Options q_net_fields(AgentOptions& options);

/// `batch_rows` are those of all ranks.
[[nodiscard]] EstimatorSpec plan_q_net(const AgentContext& context, std::size_t batch_rows);

}  // namespace knurl
