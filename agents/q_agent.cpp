#include "agents/q_agent.hpp"

#include <utility>

#include "agents/checks.hpp"
#include "nets/backends.hpp"

namespace knurl {

QAgent::QAgent(const AgentContext& context, const EstimatorSpec& net, std::size_t batch_rows)
    : ManagedAgent(context.spaces.copies * context.team.size()),
      head(context.recipe.agent, context.spaces.action_count),
      batch(context.spaces, net.batch_size, context.recipe.agent.munchausen),
      targets(batch.rows() * head.width()),
      spaces_(context.spaces),
      options_(context.recipe.agent),
      online_(make_estimator(context.recipe.run, net)),
      exploration_(make_exploration(context.recipe.exploration,
                                    context.team.own(Random(context.recipe.seed, "exploration")), spaces_.copies)),
      batch_rows_(batch_rows),
      acting_(head, std::max(spaces_.copies, batch.rows())) {
  online_->set_weights(initial_weights(net.net, Random(context.recipe.seed, "weights")));
}

void QAgent::compute_values(ArrayView observations, std::size_t rows) {
  check_observations(spaces_, observations, rows);
  acting_.make(*online_, observations, rows);
  check_finite("the net has diverged: a Q value", acting_.values());
}

template <class Choose>
void QAgent::choose_actions(ArrayView observations, std::span<std::int32_t> actions,
                            std::span<const std::uint8_t> masks, const Choose& choose) {
  check_masks(spaces_, masks, actions.size());
  compute_values(observations, actions.size());
  for (std::size_t row = 0; row < actions.size(); ++row) {
    const std::uint8_t* mask = masks.empty() ? nullptr : &masks[row * spaces_.action_count];
    actions[row] = static_cast<std::int32_t>(choose(acting_.state(row, mask), row));
  }
}

void QAgent::resample_noise(Estimator& net, std::string_view purpose, std::int64_t number) const {
  if (options_.noisy) {
    net.resample_noise(team().own(Random(net.spec().seed, purpose)).branch(static_cast<std::uint64_t>(number)));
  }
}

void QAgent::act_in(CopyList copies, ArrayView observations, WritableView actions,
                    std::span<const std::uint8_t> masks) {
  check_size("actions", actions.size(), rows_for(copies, spaces_));
  resample_noise(*online_, "acting noise", steps());
  choose_actions(observations, actions.as<std::int32_t>(), masks, [&](const ActionValues& state, std::size_t row) {
    q_value_.add(state.values[state.best()]);
    return exploration_->choose(state, steps(), copy_at(copies, row));
  });
}

void QAgent::act_greedily(ArrayView observations, WritableView actions, std::span<const std::uint8_t> masks,
                          std::span<float> states) {
  check_size("states", states.size(), 0);
  online_->disable_noise();
  choose_actions(observations, actions.as<std::int32_t>(), masks,
                 [](const ActionValues& state, std::size_t) { return state.best(); });
}

void QAgent::predict(ArrayView observations, std::span<float> values, std::span<float> states) {
  check_size("states", states.size(), 0);
  const std::size_t rows = values.size() / spaces_.action_count;
  online_->disable_noise();
  compute_values(observations, rows);
  check_size("values", values.size(), acting_.values().size());
  std::ranges::copy(acting_.values(), values.begin());
}

void QAgent::observe_in(CopyList copies, const Transitions& step) {
  const std::size_t rows = rows_for(copies, spaces_);
  std::ignore = step.actions.as<std::int32_t>();
  check_transitions(spaces_, step, rows);
  if (options_.munchausen) check_masks(spaces_, step.masks, rows);
  memory().add(step, copies);
  for (std::size_t row = 0; row < rows; ++row) {
    if (step.terminated[row] != 0 || step.truncated[row] != 0) exploration_->end_episode(copy_at(copies, row));
  }
}

void QAgent::cut_episodes() {
  memory().cut_episodes();
  for (std::size_t copy = 0; copy < spaces_.copies; ++copy) exploration_->end_episode(copy);
}

void QAgent::fit(std::span<const float> weights) {
  resample_noise(online(), "learning noise", updates());
  const float share = static_cast<float>(batch.rows()) / static_cast<float>(batch_rows_);
  online().fit(batch.observations(), {targets, batch.actions(), weights, share}, learning_rate());
  const double loss = online().loss();
  check_loss(loss, updates());
  loss_.add(loss);
}

/// The action that was shown must be worth a margin more than every other (Hester et al., 2018).
double QAgent::imitate(const Columns& examples, float weight) {
  constexpr float margin = 0.2F;
  const auto rows = static_cast<float>(examples.rows());
  const Forward pass = online().forward(examples.observations());
  double loss = 0;
  for (std::size_t i = 0; i < examples.rows(); ++i) {
    const Row row = examples.get(i);
    const auto shown = static_cast<std::size_t>(row.choice());
    const std::span values(pass.outputs.row(i), spaces_.action_count);
    values[shown] -= margin;
    const std::size_t rival = ActionValues{values, row.mask}.best();
    loss += (values[rival] - values[shown]) / rows;
    values[shown] += margin;
    pass.gradient.row(i)[rival] += weight / rows;
    pass.gradient.row(i)[shown] -= weight / rows;
  }
  online().backward();
  online().step(learning_rate(), rows / static_cast<float>(batch_rows_));
  return loss;
}

double QAgent::learning_rate() const {
  return value_at(online_->spec().optimizer.value().learning_rate, learned_until);
}

Metrics QAgent::take_metrics() {
  Metrics metrics{{"updates", updates()}, {"learning_rate", learning_rate()}};
  loss_.move_to(metrics, "loss");
  q_value_.move_to(metrics, "q_value", team());
  exploration_->report(steps(), metrics);
  memory().report(steps(), metrics);
  return metrics;
}

std::vector<Knob> QAgent::knobs() {
  std::vector<Knob> knobs = exploration_->knobs();
  std::ranges::move(online_->knobs(), std::back_inserter(knobs));
  return knobs;
}

void QAgent::persist(const Archive& archive) {
  persist_steps(archive);
  archive.number("learned_until", learned_until);
  loss_.persist(archive.part("loss"));
  q_value_.persist(archive.part("q_value"));
  online_->persist(archive.part("online"));
  memory().persist(archive.part("memory"));
  exploration_->persist(archive.part("exploration"));
}

}  // namespace knurl
