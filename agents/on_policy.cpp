#include "agents/on_policy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "agents/ppo_row.hpp"

namespace knurl {

Options rollout_fields(AgentOptions& options) {
  return {defaulted("lambda", options.lambda, "How far returns look ahead: 0 is one step, and 1 the whole rollout",
                    at_least(0).up_to(1)),
          defaulted("rollout_steps", options.rollout_steps,
                    "Steps of each copy between rounds of learning. PPO's default is 2048 over all copies",
                    at_least(1).up_to(1 << 20)),
          defaulted("passes", options.passes, "Times that each of those is learned from", at_least(1).up_to(1000))};
}

Minibatches minibatches_of(const AgentContext& context, bool is_recurrent) {
  const AgentOptions& options = context.recipe.agent;
  const std::size_t ranks = context.team.size();
  const std::size_t all = context.spaces.copies * ranks * static_cast<std::size_t>(options.rollout_steps);
  std::size_t rows = std::min(static_cast<std::size_t>(context.recipe.batch_size), all);
  std::size_t steps = 1;
  if (is_recurrent) {
    steps =
        std::min(static_cast<std::size_t>(std::min(options.sequence_steps, options.rollout_steps.get())), rows / ranks);
    rows -= rows % (steps * ranks);
  }
  return {rows, (static_cast<std::size_t>(options.passes) * all - 1) / rows + 1, steps};
}

AgentPlan plan_rollout(const AgentContext& context) {
  const auto& [spaces, recipe, team] = context;
  const Algorithm& algorithm = algorithm_of(recipe.agent.type);
  if (!std::holds_alternative<UniformMemory>(recipe.memory)) {
    throw OptionError("memory.type",
                      fmt::format("{} cannot be combined with agent.type {}, which has no replay",
                                  std::holds_alternative<HindsightMemory>(recipe.memory) ? "hindsight" : "prioritized",
                                  algorithm.name));
  }
  const std::int64_t steps = recipe.agent.rollout_steps;
  const auto copies = static_cast<std::int64_t>(spaces.copies * team.size());
  AgentPlan plan{
      .nets = {},
      .memory_bytes = static_cast<double>(spaces.copies) * static_cast<double>(steps) * Columns::row_bytes(spaces),
      .memory_key = "agent.rollout_steps",
      .first_update = copies * (steps - 1) + 1,
      .first_update_cause = fmt::format("agent.rollout_steps {} and {} copies", steps, copies)};
  if (recipe.memory != MemoryOptions()) {
    plan.notes.push_back(fmt::format("memory is not used, as {} has no replay", algorithm.title));
  }
  return plan;
}

Rollout make_rollout(const AgentContext& context, const Spaces& spaces, bool keeps_masks,
                     const Minibatches& minibatches) {
  const AgentOptions& options = context.recipe.agent;
  Rollout rollout(
      spaces, {static_cast<std::size_t>(options.rollout_steps), options.gamma, keeps_masks, minibatches.sequence_steps},
      context.team.own(Random(context.recipe.seed, "replay")));
  rollout.reserve(minibatches.rows);
  return rollout;
}

void lambda_returns(const Rollout& rollout, std::span<const float> next_values, double lambda,
                    std::span<float> returns) {
  rollout.for_each_backwards([&](std::size_t index, const std::size_t* next) {
    const Row row = rollout.rows().get(index);
    returns[index] = lambda_return({row.reward, row.discount}, next_values[index],
                                   next != nullptr ? &returns[*next] : nullptr, lambda);
  });
}

}  // namespace knurl
