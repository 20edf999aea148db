#include "python/native/learner.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runners/config/defaults.hpp"

namespace knurl::python {
namespace {

const Archive::RingKeeper no_rows = [](const std::string& /*name*/, const Ring& /*ring*/) {};

template <class From, class T>
void keep_rows(const From& from, std::vector<T>& to, Learner::Rows skipped) {
  if (skipped.empty() || to.size() != from.size()) return to.assign(from.begin(), from.end());
  const std::size_t width = from.size() / skipped.size();
  for (std::size_t copy = 0; copy < skipped.size(); ++copy) {
    if (skipped[copy] == 0) std::ranges::copy(row_of(from, copy, width), row_of(to, copy, width).begin());
  }
}

}  // namespace

Learner::Learner(Experiment given, EnvSpec spec, std::size_t copy_count)
    : experiment(with_all_given(with_defaults(std::move(given)))),
      env(std::move(spec)),
      copies(copy_count),
      policy(env, {}, agent_recipe(experiment)),
      agent(make_agent({spaces_of(env, policy.wrappers, copies), agent_recipe(experiment), Team::alone()})),
      spaces_(spaces_of(env, policy.wrappers, copies)),
      knobs_(agent->knobs()),
      chosen_(copies * spaces_.action_size()),
      choices_(spaces_.action.empty() ? copies : 0) {}

void Learner::show(Rows observations, Rows masks, Rows has_ended, Side& side) {
  const std::size_t rows = observations.size() / env.observation.bytes();
  const std::size_t seen = policy.wrappers.observation().bytes();
  const ActionMap& actions = policy.wrappers.actions();
  side.observations.resize(rows * seen);
  side.masks.resize(masks.empty() ? 0 : rows * actions.choices());
  for (std::size_t row = 0; row < rows; ++row) {
    const std::uint8_t* own = &observations[row * env.observation.bytes()];
    if (const auto bad = env.observation.find_invalid(own)) {
      throw InputError(fmt::format("an observation has {}", *bad));
    }
    policy.wrappers.observe({0, true, false, false}, own, row_of(side.observations, row, seen));
    if (masks.empty()) continue;
    const Rows mask = row_of(masks, row, env.action.mask_bytes());
    if ((has_ended.empty() || has_ended[row] == 0) && !env.action.has_legal(mask)) {
      throw InputError("an action mask has no legal action");
    }
    actions.mask(mask, row_of(side.masks, row, actions.choices()));
  }
}

ArrayView Learner::inputs_of(const Side& side) const {
  const DType type = spaces_.observation_type;
  return {side.observations.data(), side.observations.size() / size_of(type), type};
}

ArrayView Learner::actions_of(const std::vector<float>& numbers) {
  if (choices_.empty()) return numbers;
  std::ranges::transform(numbers, choices_.begin(), [](float number) { return static_cast<std::int32_t>(number); });
  return choices_;
}

void Learner::act(Rows observations, Rows masks, std::span<std::uint8_t> actions) {
  show(observations, masks, {}, now_);
  agent->act(inputs_of(now_), choices_.empty() ? WritableView(chosen_) : WritableView(choices_), now_.masks);
  std::ranges::transform(choices_, chosen_.begin(), [](std::int32_t choice) { return static_cast<float>(choice); });
  policy.wrappers.actions().translate(chosen_, actions);
}

void Learner::observe(const Outcome& outcome) {
  const Rows skipped = outcome.skipped;
  show(outcome.observations, outcome.masks, outcome.terminated, next_);
  for (const auto& [from, to] : {std::pair(&now_, &before_), std::pair(&next_, &after_)}) {
    keep_rows(from->observations, to->observations, skipped);
    keep_rows(from->masks, to->masks, skipped);
  }
  keep_rows(outcome.taken.empty() ? chosen_ : outcome.taken, taken_, skipped);
  keep_rows(outcome.rewards, rewards_, skipped);
  keep_rows(outcome.terminated, terminated_, skipped);
  keep_rows(outcome.truncated, truncated_, skipped);
  agent->observe({.observations = inputs_of(before_),
                  .actions = actions_of(taken_),
                  .rewards = rewards_,
                  .next_observations = inputs_of(after_),
                  .terminated = terminated_,
                  .truncated = truncated_,
                  .next_masks = after_.masks,
                  .masks = before_.masks});
}

void Learner::predict(Rows observations, Rows masks, bool samples, std::span<std::uint8_t> actions,
                      std::span<std::uint8_t> states) {
  if (policy_updates_ != agent->updates()) policy.set_weights(agent->weights());
  policy_updates_ = agent->updates();
  show(observations, masks, {}, asked_);
  samples ? policy.sample_from(Random(experiment.seed, "predict").branch(predictions_++), "deterministic")
          : policy.stop_sampling();
  const std::size_t rows = observations.size() / env.observation.bytes();
  answers_.resize(rows * spaces_.action_size());
  policy.open(rows);
  auto* own = reinterpret_cast<std::uint8_t*>(policy.state.rows().data());
  std::ranges::copy(states, own);
  policy.act(inputs_of(asked_), asked_.masks, answers_);
  std::copy_n(own, states.size(), states.begin());
  policy.wrappers.actions().translate(answers_, actions);
}

void Learner::set(const std::string& key, double value) {
  const auto knob = std::ranges::find(knobs_, key, &Knob::key);
  if (knob == knobs_.end()) throw OptionError(key, "cannot be changed");
  if (!knob->range.holds(value)) validate(Option{"", &value, "", knob->range}, key);
  std::visit([&](auto* field) { *field = value; }, knob->value);
}

void Learner::set_weights(const NamedArrays& weights) {
  agent->set_weights(weights);
  policy_updates_ = -1;
}

NamedArrays Learner::state(bool with_rows) {
  NamedArrays arrays;
  agent->persist(Archive::saving_to(arrays, with_rows ? nullptr : no_rows));
  return arrays;
}

void Learner::restore(const NamedArrays& saved) {
  NamedArrays all = state(false);
  for (const auto& [name, array] : saved) {
    const auto own = all.find(name);
    if (name.starts_with("memory.") || (own != all.end() && own->second.shape() == array.shape())) all[name] = array;
  }
  policy_updates_ = -1;
  agent->persist(Archive::restoring_from(all, saved.contains("memory.added") ? nullptr : no_rows));
}

}  // namespace knurl::python
