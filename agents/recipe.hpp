// Describing and checking what an agent is made from.
#pragma once

#include "agents/algorithm.hpp"
#include "core/option.hpp"
#include "knurl/agents/agent.hpp"
#include "nets/describe.hpp"
#include "nets/estimator.hpp"

namespace knurl {

inline constexpr std::string_view minari_prefix = "minari:";

[[nodiscard]] Section describe(AgentOptions& options);
[[nodiscard]] Section describe(ReturnDistribution& distribution);
[[nodiscard]] Section describe(CriticOptions& critic);
[[nodiscard]] Option describe_seed(std::int64_t& seed);
[[nodiscard]] Option describe_batch_size(Defaulted<std::int64_t>& batch_size);

/// Fills in its algorithm's.
[[nodiscard]] AgentRecipe with_defaults(AgentRecipe recipe, const Workload& workload = {});

/// Checks every option, and allocates nothing large.
[[nodiscard]] AgentPlan plan_agent(const AgentContext& context);

/// Throws OptionError unless the agent fits in memory beside `other_bytes`.
void check_fit(const AgentContext& context, const AgentPlan& plan, double other_bytes);

[[nodiscard]] std::unique_ptr<ManagedAgent> make_agent(const AgentContext& context);

}  // namespace knurl
