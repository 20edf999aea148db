#include "knurl/agents/dqn.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "knurl/agents/checks.hpp"

namespace knurl {

Dqn::Dqn(const Spaces& spaces, const AgentOptions& options, Parts parts)
    : spaces_(spaces),
      options_(options),
      parts_(std::move(parts)),
      batch_(spaces, parts_.online->spec().batch_size),
      acting_values_(spaces.copies * spaces.action_count),
      next_values_(batch_.rows() * spaces.action_count),
      choosing_values_(next_values_.size()),
      targets_(batch_.rows()) {}

template <class Choose>
void Dqn::choose_actions(ArrayView observations, std::span<std::int32_t> actions, std::span<const std::uint8_t> masks,
                         const Choose& choose) {
  check_masks(spaces_, masks, actions.size());
  acting_values_.resize(actions.size() * spaces_.action_count);
  predict(observations, acting_values_);
  for (std::size_t row = 0; row < actions.size(); ++row) {
    const std::uint8_t* mask = masks.empty() ? nullptr : &masks[row * spaces_.action_count];
    actions[row] = static_cast<std::int32_t>(choose(ActionValues{row_of(acting_values_, row), mask}));
  }
}

void Dqn::act(ArrayView observations, std::span<std::int32_t> actions, std::span<const std::uint8_t> masks) {
  check_size("actions", actions.size(), spaces_.copies);
  choose_actions(observations, actions, masks, [this](const ActionValues& state) {
    q_value_.add(state.values[state.best()]);
    return parts_.exploration->choose(state, steps_);
  });
}

void Dqn::act_greedily(ArrayView observations, std::span<std::int32_t> actions, std::span<const std::uint8_t> masks) {
  choose_actions(observations, actions, masks, [](const ActionValues& state) { return state.best(); });
}

void Dqn::predict(ArrayView observations, std::span<float> values) {
  check_observations(spaces_, observations, values.size() / spaces_.action_count);
  parts_.online->predict(observations, values);
  check_finite("the net has diverged: a Q value", values);
}

void Dqn::observe(const Transitions& step) {
  check_transitions(spaces_, step);
  parts_.memory->add(step);
  steps_ += static_cast<std::int64_t>(spaces_.copies);
}

/// Step by step, so that syncs fall between the same updates however seldom it is called.
void Dqn::learn() {
  while (learned_until_ < steps_) {
    const std::int64_t step = ++learned_until_;
    if (!options_.target_blend && step % options_.target_sync_steps == 0) sync_target();
    // The memory is empty while the first n-step windows are open.
    if (step <= options_.warmup_steps || step % options_.learn_every_steps != 0 || parts_.memory->size() == 0) continue;
    for (std::int64_t left = options_.updates_per_learn; left > 0; --left) update();
  }
}

void Dqn::sync_target() {
  ++target_syncs_;
  if (std::exchange(updates_at_sync_, updates()) != updates()) parts_.target->blend_from(*parts_.online, 1);
}

/// Regression of the chosen actions' values on their targets.
void Dqn::update() {
  parts_.memory->sample(batch_);

  const bool is_double = options_.type == AgentType::ddqn;
  parts_.target->predict(batch_.next_observations(), next_values_);
  if (is_double) parts_.online->predict(batch_.next_observations(), choosing_values_);
  for (std::size_t i = 0; i < batch_.rows(); ++i) {
    const Row row = batch_.get(i);
    const ActionValues chooser{row_of(is_double ? choosing_values_ : next_values_, i), row.next_mask};
    targets_[i] = dqn_target(row.reward, row.discount, chooser, row_of(next_values_, i));
  }

  parts_.online->fit(batch_.observations(), {.values = targets_, .columns = batch_.actions()}, learning_rate());
  if (options_.target_blend) parts_.target->blend_from(*parts_.online, *options_.target_blend);

  const double loss = parts_.online->loss();
  if (!std::isfinite(loss)) {
    throw Error(
        fmt::format("the loss is {} in update {}; try a lower learning rate or smaller rewards", loss, updates()));
  }
  loss_.add(loss);
}

double Dqn::learning_rate() const {
  return value_at(parts_.online->spec().optimizer.value().learning_rate, learned_until_);
}

std::span<const float> Dqn::row_of(const std::vector<float>& values, std::size_t row) const {
  return std::span(values).subspan(row * spaces_.action_count, spaces_.action_count);
}

Metrics Dqn::take_metrics() {
  Metrics metrics{{"updates", updates()}, {"target_syncs", target_syncs_}, {"learning_rate", learning_rate()}};
  loss_.move_to(metrics, "loss");
  q_value_.move_to(metrics, "q_value");
  parts_.exploration->report(steps_, metrics);
  return metrics;
}

NamedArrays Dqn::weights() { return parts_.online->sound_weights(); }

void Dqn::set_weights(const NamedArrays& weights) {
  parts_.online->set_weights(weights);
  parts_.target->blend_from(*parts_.online, 1);
}

void Dqn::persist(const Archive& archive) {
  archive.number("steps", steps_);
  archive.number("learned_until", learned_until_);
  archive.number("target_syncs", target_syncs_);
  archive.number("updates_at_sync", updates_at_sync_);
  loss_.persist(archive.part("loss"));
  q_value_.persist(archive.part("q_value"));
  parts_.online->persist(archive.part("online"));
  parts_.target->persist(archive.part("target"));
  parts_.memory->persist(archive.part("memory"));
  parts_.exploration->persist(archive.part("exploration"));
}

}  // namespace knurl
