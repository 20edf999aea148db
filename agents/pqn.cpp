#include "agents/pqn.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "agents/q_net.hpp"

namespace knurl {

namespace {

Options pqn_fields(AgentOptions& options) {
  return Options{{"lambda", &options.lambda, "How far returns look ahead: 0 is one step, and 1 the whole rollout",
                  at_least(0).up_to(1)},
                 {"rollout_steps", &options.rollout_steps, "Steps of each copy between rounds of learning",
                  at_least(1).up_to(1 << 20)},
                 {"passes", &options.passes, "Times that each of those is learned from", at_least(1).up_to(1000)}} +
         q_net_fields(options);
}

void fill_pqn_defaults(AgentRecipe& recipe) {
  recipe.agent.layer_norm.default_to(true);
  recipe.loss.default_to(Huber{});
}

/// A config cannot give these, but a program can.
void check_pqn(const AgentOptions& options) {
  const char* key = options.n_step != 1                                             ? "n_step"
                    : options.target_blend                                          ? "target_blend"
                    : options.munchausen                                            ? "munchausen"
                    : !std::holds_alternative<NoDistribution>(options.distribution) ? "distribution"
                                                                                    : nullptr;
  if (key != nullptr) {
    throw OptionError(join_key("agent", key),
                      "cannot be combined with type pqn, which has returns of its own and no target net");
  }
}

/// Over all ranks.
std::size_t pqn_batch_rows(const AgentContext& context) {
  const auto& [spaces, recipe, team] = context;
  return std::min(static_cast<std::size_t>(recipe.batch_size),
                  spaces.copies * team.size() * static_cast<std::size_t>(recipe.agent.rollout_steps));
}

AgentPlan plan_pqn(const AgentContext& context) {
  const auto& [spaces, recipe, team] = context;
  check_pqn(recipe.agent);
  if (!std::holds_alternative<UniformMemory>(recipe.memory)) {
    throw OptionError("memory.type", "prioritized cannot be combined with agent.type pqn, which has no replay");
  }
  const std::int64_t steps = recipe.agent.rollout_steps;
  const auto copies = static_cast<std::int64_t>(spaces.copies * team.size());
  AgentPlan plan{
      .nets = {plan_q_net(context, pqn_batch_rows(context))},
      .memory_bytes = static_cast<double>(spaces.copies) * static_cast<double>(steps) * Columns::row_bytes(spaces),
      .memory_key = "agent.rollout_steps",
      .first_update = copies * (steps - 1) + 1,
      .first_update_cause = fmt::format("agent.rollout_steps {} and {} copies", steps, copies)};
  if (copies < 8) plan.warnings.push_back(fmt::format("PQN needs many copies, and env.copies is {}", copies));
  if (recipe.memory != MemoryOptions()) plan.notes.emplace_back("memory is not used, as PQN has no replay");
  return plan;
}

}  // namespace

const Algorithm pqn_algorithm{"pqn", "PQN", pqn_fields, fill_pqn_defaults, plan_pqn, make_as<Pqn>, 16};

Pqn::Pqn(const AgentContext& context, const AgentPlan& plan)
    : QAgent(context, plan.nets.front(), pqn_batch_rows(context)),
      rollout_(spaces(), {static_cast<std::size_t>(options().rollout_steps), options().gamma, options().lambda},
               team().own(Random(context.recipe.seed, "replay"))),
      next_(head, batch.rows()),
      next_values_(rollout_.size()) {}

/// The returns are fixed before the first update, which does the work of a target net.
void Pqn::learn() {
  learned_until = steps();
  if (!rollout_.is_full()) return;
  value_next_states();
  rollout_.finish(next_values_);

  const std::size_t wanted = static_cast<std::size_t>(options().passes) * rollout_.size() * team().size();
  for (std::size_t given = 0; given < wanted; given += team_batch_rows()) {
    rollout_.sample(batch);
    for (std::size_t i = 0; i < batch.rows(); ++i) targets[i] = batch.get(i).reward;
    fit();
  }
}

void Pqn::value_next_states() {
  online().disable_noise();
  const Columns& rows = rollout_.rows();
  for (std::size_t first = 0; first < rows.rows(); first += batch.rows()) {
    const std::size_t count = std::min(batch.rows(), rows.rows() - first);
    next_.make(online(), {rows.next_observation(first), count * spaces().observation_size, spaces().observation_type},
               count);
    for (std::size_t i = 0; i < count; ++i) {
      const ActionValues next = next_.state(i, rows.get(first + i).next_mask);
      next_values_[first + i] = next.values[next.best()];
    }
  }
}

}  // namespace knurl
