// An agent and its policy, for a loop in Python. Observations, masks and actions are the environment's own rows.
#pragma once

#include <memory>
#include <span>

#include "agents/policy.hpp"
#include "knurl/runners/experiment.hpp"

namespace knurl::python {

class Learner {
 public:
  using Rows = std::span<const std::uint8_t>;

  Learner(Experiment given, EnvSpec spec, std::size_t copy_count);

  /// One step of every copy, after `act`.
  struct Outcome {
    Rows observations;
    Rows masks;
    std::span<const float> rewards;
    Rows terminated;
    Rows truncated;
    /// Unless it is empty, the actions that were taken in place of those of `act`.
    std::span<const float> taken;
    /// Unless it is empty, not 0 for a copy that spent this step on a reset. An agent needs a transition from every
    /// copy, so it gets that copy's last one again.
    Rows skipped;
  };

  void act(Rows observations, Rows masks, std::span<std::uint8_t> actions);
  void observe(const Outcome& outcome);
  /// For any number of rows. `masks` may be empty. It has no effect on training, and moves `states` on.
  void predict(Rows observations, Rows masks, bool samples, std::span<std::uint8_t> actions,
               std::span<std::uint8_t> states);

  /// Gives a schedule a constant value.
  void set(const std::string& key, double value);
  void set_weights(const NamedArrays& weights);
  /// All that resuming needs, but perhaps the rows of its memory.
  [[nodiscard]] NamedArrays state(bool with_rows);
  /// Takes any part of a state, and keeps its own where that has another shape.
  void restore(const NamedArrays& saved);

  const Experiment experiment;
  const EnvSpec env;
  const std::size_t copies;
  Policy policy;
  const std::unique_ptr<ManagedAgent> agent;

 private:
  /// A row for each copy, as the agent has them.
  struct Side {
    std::vector<std::uint8_t> observations;
    std::vector<std::uint8_t> masks;
  };

  void show(Rows observations, Rows masks, Rows has_ended, Side& side);
  [[nodiscard]] ArrayView inputs_of(const Side& side) const;
  [[nodiscard]] ArrayView actions_of(const std::vector<float>& numbers);

  const Spaces spaces_;
  std::vector<Knob> knobs_;
  /// The agent's count when `policy` took its weights.
  std::int64_t policy_updates_ = -1;
  std::uint64_t predictions_ = 0;

  Side now_, before_, after_, next_, asked_;
  std::vector<float> chosen_, taken_, rewards_, answers_;
  std::vector<std::int32_t> choices_;
  std::vector<std::uint8_t> terminated_, truncated_;
};

}  // namespace knurl::python
