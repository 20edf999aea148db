// Internal. DQN (Mnih et al., 2015), with Double DQN (van Hasselt et al., 2016) as an option.
#pragma once

#include <memory>
#include <vector>

#include "knurl/agents/agent.hpp"
#include "knurl/core/running_mean.hpp"
#include "knurl/explorations/exploration.hpp"
#include "knurl/memories/memory.hpp"
#include "knurl/nets/estimator.hpp"

namespace knurl {

/// One row's target. `chooser` picks the next action, and `next_values` says what it is worth: in DQN both come from
/// the target net, and in Double DQN the online net chooses.
[[nodiscard]] inline float dqn_target(float reward, float discount, const ActionValues& chooser,
                                      std::span<const float> next_values) {
  return discount == 0 ? reward : reward + discount * next_values[chooser.best()];
}

class Dqn final : public Agent {
 public:
  struct Parts {
    std::unique_ptr<Estimator> online;
    std::unique_ptr<Estimator> target;
    std::unique_ptr<Memory> memory;
    std::unique_ptr<Exploration> exploration;
  };

  Dqn(const Spaces& spaces, const AgentOptions& options, Parts parts);

  void act(ArrayView observations, std::span<std::int32_t> actions, std::span<const std::uint8_t> masks) override;
  void act_greedily(ArrayView observations, std::span<std::int32_t> actions,
                    std::span<const std::uint8_t> masks) override;
  void predict(ArrayView observations, std::span<float> values) override;
  void observe(const Transitions& step) override;
  void learn() override;

  [[nodiscard]] std::int64_t steps() const override { return steps_; }
  [[nodiscard]] std::int64_t updates() const override { return parts_.online->updates(); }
  [[nodiscard]] Metrics take_metrics() override;

  [[nodiscard]] NamedArrays weights() override;
  void set_weights(const NamedArrays& weights) override;
  void persist(const Archive& archive) override;
  void cut_episodes() override { parts_.memory->cut_episodes(); }
  [[nodiscard]] NamedArrays gradients() override { return parts_.online->read(Estimator::Slot::gradients); }

 private:
  template <class Choose>
  void choose_actions(ArrayView observations, std::span<std::int32_t> actions, std::span<const std::uint8_t> masks,
                      const Choose& choose);
  void sync_target();
  void update();
  [[nodiscard]] double learning_rate() const;
  [[nodiscard]] std::span<const float> row_of(const std::vector<float>& values, std::size_t row) const;

  Spaces spaces_;
  AgentOptions options_;
  Parts parts_;

  std::int64_t steps_ = 0;
  std::int64_t learned_until_ = 0;
  std::int64_t target_syncs_ = 0;
  std::int64_t updates_at_sync_ = 0;
  RunningMean loss_;
  /// Of the best action, in the states that it acted on.
  RunningMean q_value_;

  // Scratch space, kept so that a step allocates nothing.
  Columns batch_;
  std::vector<float> acting_values_;
  std::vector<float> next_values_;
  std::vector<float> choosing_values_;
  std::vector<float> targets_;
};

}  // namespace knurl
