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
      head_(options, spaces.action_count),
      batch_(spaces, parts_.online->spec().batch_size, options.munchausen),
      acting_(head_, std::max(spaces.copies, batch_.rows())),
      bootstrap_(options_, head_, batch_.rows()),
      targets_(batch_.rows() * head_.width()),
      errors_(batch_.rows()),
      next_values_(parts_.target ? 0 : parts_.memory->size()) {
  parts_.memory->reserve(batch_.rows());
}

void Dqn::appraise(ArrayView observations, std::size_t rows) {
  check_observations(spaces_, observations, rows);
  acting_.make(*parts_.online, observations, rows);
  check_finite("the net has diverged: a Q value", acting_.values());
}

template <class Choose>
void Dqn::choose_actions(ArrayView observations, std::span<std::int32_t> actions, std::span<const std::uint8_t> masks,
                         const Choose& choose) {
  check_masks(spaces_, masks, actions.size());
  appraise(observations, actions.size());
  for (std::size_t row = 0; row < actions.size(); ++row) {
    const std::uint8_t* mask = masks.empty() ? nullptr : &masks[row * spaces_.action_count];
    actions[row] = static_cast<std::int32_t>(choose(acting_.state(row, mask), row));
  }
}

void Dqn::shake(Estimator& net, std::string_view purpose, std::int64_t number) const {
  if (options_.noisy) {
    net.shake(team().own(Random(net.spec().seed, purpose)).branch(static_cast<std::uint64_t>(number)));
  }
}

void Dqn::act(ArrayView observations, std::span<std::int32_t> actions, std::span<const std::uint8_t> masks) {
  check_size("actions", actions.size(), spaces_.copies);
  shake(*parts_.online, "acting noise", steps_);
  choose_actions(observations, actions, masks, [this](const ActionValues& state, std::size_t copy) {
    q_value_.add(state.values[state.best()]);
    return parts_.exploration->choose(state, steps_, copy);
  });
}

void Dqn::act_greedily(ArrayView observations, std::span<std::int32_t> actions, std::span<const std::uint8_t> masks) {
  parts_.online->calm();
  choose_actions(observations, actions, masks, [](const ActionValues& state, std::size_t) { return state.best(); });
}

void Dqn::predict(ArrayView observations, std::span<float> values) {
  const std::size_t rows = values.size() / spaces_.action_count;
  parts_.online->calm();
  appraise(observations, rows);
  check_size("values", values.size(), acting_.values().size());
  std::ranges::copy(acting_.values(), values.begin());
}

void Dqn::observe(const Transitions& step) {
  check_transitions(spaces_, step);
  if (options_.munchausen) check_masks(spaces_, step.masks, spaces_.copies);
  parts_.memory->add(step);
  steps_ += static_cast<std::int64_t>(spaces_.copies * team().size());
  for (std::size_t copy = 0; copy < spaces_.copies; ++copy) {
    if (step.terminated[copy] != 0 || step.truncated[copy] != 0) parts_.exploration->end_episode(copy);
  }
}

void Dqn::cut_episodes() {
  parts_.memory->cut_episodes();
  for (std::size_t copy = 0; copy < spaces_.copies; ++copy) parts_.exploration->end_episode(copy);
}

void Dqn::learn() { parts_.target ? learn_from_replay() : learn_from_rollout(dynamic_cast<Rollout&>(*parts_.memory)); }

/// Step by step, so that syncs fall between the same updates however seldom it is called.
void Dqn::learn_from_replay() {
  while (learned_until_ < steps_) {
    const std::int64_t step = ++learned_until_;
    if (!options_.target_blend && step % options_.target_sync_steps == 0) sync_target();
    if (step <= options_.warmup_steps || step % options_.learn_every_steps != 0 || !can_sample()) continue;
    for (std::int64_t left = options_.updates_per_learn; left > 0; --left) update();
  }
}

/// A memory is empty while its first n-step windows are open, which ends sooner on some ranks.
bool Dqn::can_sample() {
  can_sample_ = can_sample_ || !team().any(parts_.memory->size() == 0);
  return can_sample_;
}

/// PQN (Gallici et al., 2025). The returns are fixed before the first update, which does the work of a target net.
void Dqn::learn_from_rollout(Rollout& rollout) {
  learned_until_ = steps_;
  if (!rollout.is_full()) return;
  parts_.online->calm();
  const Columns& rows = rollout.rows();
  for (std::size_t first = 0; first < rows.rows(); first += batch_.rows()) {
    const std::size_t count = std::min(batch_.rows(), rows.rows() - first);
    acting_.make(*parts_.online,
                 {rows.next_observation(first), count * spaces_.observation_size, spaces_.observation_type}, count);
    for (std::size_t i = 0; i < count; ++i) {
      const ActionValues next = acting_.state(i, rows.get(first + i).next_mask);
      next_values_[first + i] = next.values[next.best()];
    }
  }
  rollout.finish(next_values_);
  const std::size_t wanted = static_cast<std::size_t>(options_.passes) * rows.rows() * team().size();
  for (std::size_t given = 0; given < wanted; given += parts_.batch_rows) update();
}

void Dqn::sync_target() {
  ++target_syncs_;
  if (std::exchange(updates_at_sync_, updates()) != updates()) parts_.target->blend_from(*parts_.online, 1);
}

/// Regression of the chosen actions' columns on their targets.
void Dqn::update() {
  Estimator& online = *parts_.online;
  parts_.memory->sample(batch_);
  const std::span<const float> weights = parts_.memory->weigh(learned_until_);

  if (parts_.target) {
    shake(*parts_.target, "target noise", updates());
    if (options_.type != AgentType::dqn) shake(online, "choosing noise", updates());
    bootstrap_.fill(batch_, online, *parts_.target, targets_);
  } else {
    for (std::size_t i = 0; i < batch_.rows(); ++i) targets_[i] = batch_.get(i).reward;
  }

  shake(online, "learning noise", updates());
  const float share = static_cast<float>(batch_.rows()) / static_cast<float>(parts_.batch_rows);
  online.fit(batch_.observations(), {targets_, batch_.actions(), weights, share}, learning_rate());
  if (options_.target_blend) parts_.target->blend_from(online, *options_.target_blend);

  const double loss = online.loss();
  if (!std::isfinite(loss)) {
    throw Error(
        fmt::format("the loss is {} in update {}; try a lower learning rate or smaller rewards", loss, updates()));
  }
  loss_.add(loss);
  if (weights.empty()) return;
  online.errors(errors_);
  parts_.memory->prioritize(errors_);
}

double Dqn::learning_rate() const {
  return value_at(parts_.online->spec().optimizer.value().learning_rate, learned_until_);
}

Metrics Dqn::take_metrics() {
  Metrics metrics{{"updates", updates()}, {"learning_rate", learning_rate()}};
  if (parts_.target) metrics["target_syncs"] = static_cast<double>(target_syncs_);
  loss_.move_to(metrics, "loss");
  q_value_.move_to(metrics, "q_value", team());
  parts_.exploration->report(steps_, metrics);
  parts_.memory->report(steps_, metrics);
  return metrics;
}

std::vector<Knob> Dqn::knobs() {
  std::vector<Knob> knobs = parts_.exploration->knobs();
  std::ranges::move(parts_.online->knobs(), std::back_inserter(knobs));
  return knobs;
}

NamedArrays Dqn::weights() { return parts_.online->sound_weights(); }

void Dqn::set_weights(const NamedArrays& weights) {
  parts_.online->set_weights(weights);
  if (parts_.target) parts_.target->blend_from(*parts_.online, 1);
}

void Dqn::persist(const Archive& archive) {
  archive.number("steps", steps_);
  archive.number("learned_until", learned_until_);
  archive.number("target_syncs", target_syncs_);
  archive.number("updates_at_sync", updates_at_sync_);
  if (archive.restoring()) can_sample_ = false;
  loss_.persist(archive.part("loss"));
  q_value_.persist(archive.part("q_value"));
  parts_.online->persist(archive.part("online"));
  if (parts_.target) parts_.target->persist(archive.part("target"));
  parts_.memory->persist(archive.part("memory"));
  parts_.exploration->persist(archive.part("exploration"));
}

}  // namespace knurl
