// Internal. DQN (Mnih et al., 2015). The rest of its family are options, or parts that it is given.
#pragma once

#include <memory>
#include <vector>

#include "knurl/agents/targets.hpp"
#include "knurl/core/running_mean.hpp"
#include "knurl/memories/rollout.hpp"

namespace knurl {

class Dqn final : public Agent {
 public:
  struct Parts {
    std::unique_ptr<Estimator> online;
    /// Null for PQN, whose memory is a Rollout.
    std::unique_ptr<Estimator> target;
    std::unique_ptr<Memory> memory;
    std::unique_ptr<Exploration> exploration;
    /// In an update, over all of the online net's ranks.
    std::size_t batch_rows;
  };

  Dqn(const Spaces& spaces, const AgentOptions& options, Parts parts);
  Dqn(const Dqn&) = delete;
  Dqn& operator=(const Dqn&) = delete;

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
  void cut_episodes() override;
  [[nodiscard]] NamedArrays gradients() override { return parts_.online->read(Estimator::Slot::gradients); }
  [[nodiscard]] std::vector<Knob> knobs() override;

 private:
  void appraise(ArrayView observations, std::size_t rows);
  template <class Choose>
  void choose_actions(ArrayView observations, std::span<std::int32_t> actions, std::span<const std::uint8_t> masks,
                      const Choose& choose);
  /// The noise depends only on these, so it needs no saved state.
  void shake(Estimator& net, std::string_view purpose, std::int64_t number) const;
  void learn_from_replay();
  void learn_from_rollout(Rollout& rollout);
  [[nodiscard]] bool can_sample();
  void sync_target();
  void update();
  [[nodiscard]] double learning_rate() const;
  [[nodiscard]] const Team& team() const { return *parts_.online->spec().team; }

  Spaces spaces_;
  AgentOptions options_;
  Parts parts_;
  ValueHead head_;

  std::int64_t steps_ = 0;
  std::int64_t learned_until_ = 0;
  std::int64_t target_syncs_ = 0;
  std::int64_t updates_at_sync_ = 0;
  bool can_sample_ = false;
  RunningMean loss_;
  /// Of the best action, in the states that it acted on.
  RunningMean q_value_;

  // Scratch space, kept so that a step allocates nothing.
  Columns batch_;
  Appraisal acting_;
  Bootstrap bootstrap_;
  std::vector<float> targets_;
  std::vector<float> errors_;
  std::vector<float> next_values_;
};

}  // namespace knurl
