#include "agents/sac.hpp"

#include <cmath>
#include <numeric>

#include "agents/checks.hpp"

namespace knurl {
namespace {

Options sac_fields(AgentOptions& options) {
  return twin_critic_fields(options) +
         Options{defaulted("initial_temperature", options.initial_temperature,
                           "The first weight of entropy beside reward; it is then tuned", at_least(1e-12).up_to(1e12)),
                 {"temperature", &options.temperature, "A fixed one, in place of a tuned one", at_least(0).up_to(1e12)},
                 {"target_entropy", &options.target_entropy,
                  "What it is tuned for; by default, -1 for each element of the action", at_least(-1e9).up_to(1e9)}};
}

void fill_sac_defaults(AgentRecipe& recipe, const Workload& workload) {
  fill_twin_critic_defaults(recipe, workload);
  recipe.exploration.default_to(SampleActions{});
}

AgentPlan plan_sac(const AgentContext& context) {
  require_exploration(context.recipe.exploration, {"sample", "gaussian", "ornstein_uhlenbeck", "greedy"});
  return plan_twin_critics(context);
}

}  // namespace

const Algorithm sac_algorithm{"sac",    "SAC",        sac_fields, fill_sac_defaults,
                              plan_sac, make_as<Sac>, 1,          PolicyKind::squashed_gaussian};

Sac::Sac(const AgentContext& context, const AgentPlan& plan)
    : TwinCritics(context, plan),
      log_temperature_({static_cast<float>(std::log(options.initial_temperature.get()))}, {}, team()),
      next_outputs_(batch.rows() * head.outputs()),
      draws_(batch.rows() * head.boxes()),
      actions_(draws_.size()),
      log_probabilities_(batch.rows()),
      value_slopes_(draws_.size()) {}

float Sac::temperature() const {
  return static_cast<float>(options.temperature.value_or(std::exp(log_temperature_.values()[0])));
}

void Sac::draw(Matrix outputs) {
  const std::size_t width = head.boxes();
  random.fill_normal(actions_);
  for (std::size_t row = 0, at = 0; row < outputs.rows; ++row) {
    log_probabilities_[row] = 0;
    for (std::size_t i = 0; i < width; ++i, ++at) {
      draws_[at] = {outputs.row(row)[i], outputs.row(row)[width + i], actions_[at]};
      actions_[at] = draws_[at].action;
      log_probabilities_[row] += draws_[at].log_probability;
    }
  }
}

void Sac::update() {
  actor.predict(batch.next_observations(), next_outputs_);
  draw({next_outputs_.data(), batch.rows(), head.outputs(), head.outputs()});
  const float alpha = temperature();
  for (float& bonus : log_probabilities_) bonus *= -alpha;
  fit_critics(actions_, log_probabilities_);
  if (actor_is_due()) update_actor();
  blend_targets(options.target_blend.value());
}

/// The loss is the temperature times the log probability, less the value.
void Sac::update_actor() {
  const float alpha = temperature();
  const float each = 1 / static_cast<float>(batch.rows());
  const std::size_t width = head.boxes();
  const Forward pass = actor.forward(batch.observations());
  draw(pass.outputs);
  const bool is_plain = std::holds_alternative<NoDistribution>(options.distribution) && options.dropout == 0;
  const float value = value_gradient(actions_, is_plain ? Judge::lower : Judge::mean, value_slopes_);
  for (std::size_t row = 0, at = 0; row < batch.rows(); ++row) {
    for (std::size_t i = 0; i < width; ++i, ++at) {
      const auto [by_mean, by_log_deviation] = draws_[at].backward(-value_slopes_[at] * each, alpha * each);
      pass.gradient.row(row)[i] = by_mean;
      pass.gradient.row(row)[width + i] = by_log_deviation;
    }
  }
  const float entropy = -std::accumulate(log_probabilities_.begin(), log_probabilities_.end(), 0.0F) * each;
  check_loss(alpha * entropy + value, updates());
  actor.backward();
  actor.step(learning_rate(), share);
  policy_loss_.add(-alpha * entropy - value);
  entropy_.add(entropy);

  if (options.temperature) return;
  log_temperature_.gradient()[0] =
      entropy - static_cast<float>(options.target_entropy.value_or(-static_cast<double>(width)));
  log_temperature_.step(learning_rate(), share);
}

Metrics Sac::take_metrics() {
  Metrics metrics = TwinCritics::take_metrics();
  metrics["temperature"] = temperature();
  return metrics;
}

void Sac::exchange_parameters(const Archive& archive) { log_temperature_.exchange(archive, "policy/log_temperature"); }

void Sac::persist(const Archive& archive) {
  TwinCritics::persist(archive);
  log_temperature_.persist(archive.part("log_temperature"));
}

}  // namespace knurl
