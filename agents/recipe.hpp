// Describing and checking what an agent is made from.
#pragma once

#include "core/option.hpp"
#include "knurl/agents/agent.hpp"
#include "nets/describe.hpp"
#include "nets/estimator.hpp"

namespace knurl {

[[nodiscard]] Section describe(AgentOptions& options);
[[nodiscard]] Section describe(ReturnDistribution& distribution);
[[nodiscard]] std::string_view title_of(AgentType type);
[[nodiscard]] Option describe_seed(std::int64_t& seed);
[[nodiscard]] Option describe_batch_size(std::int64_t& batch_size);

/// The online net's. Makes every check that `make_agent` makes, and allocates nothing large. `other_bytes` must fit
/// beside the agent.
[[nodiscard]] EstimatorSpec plan_agent(const Spaces& spaces, AgentRecipe recipe, double other_bytes = 0,
                                       const Team& team = Team::alone());

/// One rank's: `spaces.copies` are its own, while the batch, the replay's capacity and the steps are the team's.
[[nodiscard]] std::unique_ptr<Agent> make_agent(const Spaces& spaces, const AgentRecipe& recipe, const Team& team);

}  // namespace knurl
