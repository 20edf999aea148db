#include "agents/dqn.hpp"

#include <utility>

#include "agents/q_net.hpp"
#include "agents/recipe.hpp"
#include "nets/backends.hpp"

namespace knurl {

namespace {

Options dqn_fields(AgentOptions& options) {
  return replay_fields(options) +
         Options{
             defaulted("target_sync_steps", options.target_sync_steps, "Steps between copies to the target net",
                       at_least(1)),
             {"target_blend", &options.target_blend,
              "In place of copies: the share of the way that the target net moves after each update",
              above(0).up_to(1)},
             defaulted(options.distribution, {"distribution", describe(options.distribution),
                                              "Learns the distribution of returns, with a loss of its own"}),
             {"munchausen", &options.munchausen, "Makes targets soft, and adds the policy's logarithm to the reward"},
             {"munchausen_alpha", &options.munchausen_alpha, "The share of it that is added", at_least(0).up_to(1)},
             {"munchausen_temperature", &options.munchausen_temperature, "The policy's, in units of reward",
              at_least(1e-12).up_to(1e12)},
             {"munchausen_clip", &options.munchausen_clip, "The least that temperature times logarithm counts as",
              Range().up_to(0)},
         } +
         q_net_fields(options);
}

void fill_dqn_defaults(AgentRecipe& recipe, const Workload& /*workload*/) { recipe.loss.default_to(Huber{}); }

/// Hessel et al. (2018).
void fill_rainbow_defaults(AgentRecipe& recipe, const Workload& workload) {
  fill_dqn_defaults(recipe, workload);
  recipe.agent.n_step.default_to(3);
  recipe.agent.dueling.default_to(true);
  recipe.agent.noisy.default_to(true);
  recipe.agent.distribution.default_to(C51{});
  recipe.memory.default_to(PrioritizedMemory{});
  recipe.exploration.default_to(Greedy{});
}

AgentPlan plan_dqn(const AgentContext& context) {
  const AgentRecipe& recipe = context.recipe;
  const AgentOptions& options = recipe.agent;
  AgentPlan plan = plan_replay(context);
  plan.nets.assign(2, plan_q_net(context, static_cast<std::size_t>(recipe.batch_size)));
  plan.nets.back().optimizer.reset();
  if (!std::holds_alternative<NoDistribution>(options.distribution) && recipe.loss != LossOptions(Huber{})) {
    plan.notes.emplace_back("loss is not used, as agent.distribution has its own");
  }
  return plan;
}

}  // namespace

const Algorithm dqn_algorithm{"dqn", "DQN", dqn_fields, fill_dqn_defaults, plan_dqn, make_as<Dqn>};
const Algorithm ddqn_algorithm{"ddqn", "Double DQN", dqn_fields, fill_dqn_defaults, plan_dqn, make_as<Dqn>};
const Algorithm rainbow_algorithm{"rainbow", "Rainbow", dqn_fields, fill_rainbow_defaults, plan_dqn, make_as<Dqn>};

Dqn::Dqn(const AgentContext& context, const AgentPlan& plan)
    : QAgent(context, plan.nets.front(), static_cast<std::size_t>(context.recipe.batch_size)),
      target_(make_estimator(context.recipe.run, plan.nets.back())),
      replay_(context, batch.rows()),
      td_targets_(options(), head, batch.rows()),
      errors_(batch.rows()) {
  target_->blend_from(online(), 1);
}

/// Step by step, so that syncs fall between the same updates however seldom it is called.
void Dqn::learn() {
  while (learned_until < steps()) {
    const std::int64_t step = ++learned_until;
    if (!options().target_blend && step % options().target_sync_steps == 0) sync_target();
    for (std::int64_t left = replay_.updates_due(step); left > 0; --left) {
      update();
      if (after_update) after_update();
    }
  }
}

void Dqn::update() {
  memory().sample(batch);
  if (after_sampling_replay) after_sampling_replay(batch);
  const std::span<const float> importance = memory().weigh(learned_until);

  resample_noise(*target_, "target noise", updates());
  if (options().type != AgentType::dqn) resample_noise(online(), "choosing noise", updates());
  td_targets_.fill(batch, online(), *target_, targets);

  fit(importance);
  if (const auto share = options().target_blend) target_->blend_from(online(), *share);

  if (importance.empty()) return;
  online().errors(errors_);
  memory().prioritize(errors_);
}

void Dqn::sync_target() {
  ++target_syncs_;
  if (std::exchange(updates_at_sync_, updates()) != updates()) target_->blend_from(online(), 1);
}

Metrics Dqn::take_metrics() {
  Metrics metrics = QAgent::take_metrics();
  metrics["target_syncs"] = static_cast<double>(target_syncs_);
  return metrics;
}

void Dqn::set_weights(const NamedArrays& weights) {
  QAgent::set_weights(weights);
  target_->blend_from(online(), 1);
}

void Dqn::persist(const Archive& archive) {
  QAgent::persist(archive);
  target_->persist(archive.part("target"));
  archive.number("target_syncs", target_syncs_);
  archive.number("updates_at_sync", updates_at_sync_);
  if (archive.restoring()) replay_.forget();
}

}  // namespace knurl
