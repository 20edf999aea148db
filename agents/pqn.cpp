#include "agents/pqn.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "agents/on_policy.hpp"
#include "agents/q_net.hpp"

namespace knurl {

namespace {

Options pqn_fields(AgentOptions& options) { return rollout_fields(options) + q_net_fields(options); }

void fill_pqn_defaults(AgentRecipe& recipe, const Workload& /*workload*/) {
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

AgentPlan plan_pqn(const AgentContext& context) {
  check_pqn(context.recipe.agent);
  AgentPlan plan = plan_rollout(context);
  plan.nets = {plan_q_net(context, minibatches_of(context).rows)};
  const std::size_t copies = context.spaces.copies * context.team.size();
  if (copies < 8) plan.warnings.push_back(fmt::format("PQN needs many copies, and env.copies is {}", copies));
  return plan;
}

}  // namespace

const Algorithm pqn_algorithm{
    "pqn", "PQN", pqn_fields, fill_pqn_defaults, plan_pqn, make_as<Pqn>, 16, PolicyKind::action_values, false};

Pqn::Pqn(const AgentContext& context, const AgentPlan& plan) : Pqn(context, plan, minibatches_of(context)) {}

Pqn::Pqn(const AgentContext& context, const AgentPlan& plan, Minibatches minibatches)
    : QAgent(context, plan.nets.front(), minibatches.rows),
      rollout_(make_rollout(context, spaces(), false, minibatches)),
      minibatches_(minibatches.count),
      next_(head, batch.rows()),
      next_values_(rollout_.size()),
      returns_(rollout_.size()) {}

/// The returns are fixed before the first update, which does the work of a target net.
void Pqn::learn() {
  learned_until = steps();
  if (!rollout_.is_full()) return;
  value_next_states();
  lambda_returns(rollout_, next_values_, options().lambda, returns_);

  rollout_.finish();
  for (std::size_t left = minibatches_; left > 0; --left) {
    rollout_.sample(batch);
    for (std::size_t i = 0; i < batch.rows(); ++i) targets[i] = returns_[rollout_.drawn()[i]];
    fit();
    if (after_update) after_update();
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
