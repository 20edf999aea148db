#include "agents/replay.hpp"

#include <fmt/format.h>

#include "memories/hindsight.hpp"

namespace knurl {
namespace {

Horizon horizon_of(const AgentOptions& options) {
  return {static_cast<std::size_t>(options.n_step), options.gamma, options.munchausen};
}

}  // namespace

Options replay_fields(AgentOptions& options) {
  return {defaulted("n_step", options.n_step, "Real rewards summed before bootstrapping", at_least(1).up_to(1000)),
          {"warmup_steps", &options.warmup_steps, "Steps to collect before learning starts", at_least(0)},
          defaulted("learn_every_steps", options.learn_every_steps, "Steps between rounds of learning", at_least(1)),
          {"updates_per_learn", &options.updates_per_learn, "Updates in each round", at_least(1).up_to(100'000)}};
}

AgentPlan plan_replay(const AgentContext& context) {
  if (std::holds_alternative<HindsightMemory>(context.recipe.memory)) Hindsight::check(context.spaces);
  const AgentOptions& options = context.recipe.agent;
  return {
      .nets = {},
      .memory_bytes = memory_bytes(share_of(context.recipe.memory, context.team), context.spaces, horizon_of(options)),
      .first_update = (options.warmup_steps / options.learn_every_steps + 1) * options.learn_every_steps,
      .first_update_cause = fmt::format("agent.warmup_steps {} and learn_every_steps {}", options.warmup_steps,
                                        options.learn_every_steps.get())};
}

ReplayLearning::ReplayLearning(const AgentContext& context, std::size_t batch_rows)
    : options_(context.recipe.agent),
      team_(context.team),
      memory_(make_memory(share_of(context.recipe.memory, team_), context.spaces, horizon_of(options_),
                          team_.own(Random(context.recipe.seed, "replay")))) {
  memory_->reserve(batch_rows);
}

std::int64_t ReplayLearning::updates_due(std::int64_t step) {
  if (step <= options_.warmup_steps || step % options_.learn_every_steps != 0) return 0;
  // A replay is empty while its first n-step windows are open, which ends sooner on some ranks.
  can_sample_ = can_sample_ || !team_.any(memory_->size() == 0);
  return can_sample_ ? options_.updates_per_learn : 0;
}

}  // namespace knurl
