#include "agents/td3.hpp"

#include <cmath>

#include "agents/checks.hpp"

namespace knurl {
namespace {

Options td3_fields(AgentOptions& options) {
  return twin_critic_fields(options) +
         Options{{"target_noise", &options.target_noise, "The deviation of the noise on a target's action",
                  at_least(0).up_to(1e6)},
                 {"target_noise_clip", &options.target_noise_clip, "The most that it may be", at_least(0).up_to(1e6)}};
}

void fill_td3_defaults(AgentRecipe& recipe, const Workload& workload) {
  fill_twin_critic_defaults(recipe, workload);
  recipe.agent.policy_delay.default_to(2);
  recipe.exploration.default_to(GaussianActionNoise{});
}

AgentPlan plan_td3(const AgentContext& context) {
  require_exploration(context.recipe.exploration, {"gaussian", "ornstein_uhlenbeck", "greedy"});
  AgentPlan plan = plan_twin_critics(context);
  plan.nets.push_back(plan.nets.front());
  plan.nets.back().optimizer.reset();
  return plan;
}

}  // namespace

const Algorithm td3_algorithm{"td3",    "TD3",        td3_fields, fill_td3_defaults,
                              plan_td3, make_as<Td3>, 1,          PolicyKind::deterministic};

Td3::Td3(const AgentContext& context, const AgentPlan& plan)
    : TwinCritics(context, plan),
      target_actor_(add_target("target_actor", actor)),
      actions_(batch.rows() * head.boxes()),
      normals_(actions_.size()),
      value_slopes_(actions_.size()) {}

void Td3::update() {
  target_actor_.predict(batch.next_observations(), actions_);
  random.fill_normal(normals_);
  for (std::size_t i = 0; i < actions_.size(); ++i) actions_[i] = smoothed_action(actions_[i], normals_[i], options);
  fit_critics(actions_, {});
  if (!actor_is_due()) return;
  update_actor();
  blend_targets(options.target_blend.value());
}

void Td3::update_actor() {
  const std::size_t width = head.boxes();
  const Forward pass = actor.forward(batch.observations());
  for (std::size_t at = 0; at < actions_.size(); ++at) {
    actions_[at] = std::tanh(pass.outputs.row(at / width)[at % width]);
  }
  const float value = value_gradient(actions_, Judge::first, value_slopes_);
  check_loss(value, updates());
  for (std::size_t at = 0; at < actions_.size(); ++at) {
    pass.gradient.row(at / width)[at % width] =
        -value_slopes_[at] * (1 - actions_[at] * actions_[at]) / static_cast<float>(batch.rows());
  }
  actor.backward();
  actor.step(learning_rate(), share);
  policy_loss_.add(-value);
}

}  // namespace knurl
