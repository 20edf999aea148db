// What SAC and TD3 share: a replay, and two critics that value an observation and an action.
#pragma once

#include <array>
#include <vector>

#include "agents/actor_critic.hpp"
#include "agents/replay.hpp"

namespace knurl {

[[nodiscard]] Options twin_critic_fields(AgentOptions& options);
void fill_twin_critic_defaults(AgentRecipe& recipe, const Workload& workload);
/// Its nets are the actor, two critics, and their targets.
[[nodiscard]] AgentPlan plan_twin_critics(const AgentContext& context);

/// With quantiles they are TQC's critics (Kuznetsov et al., 2020), and with dropout DroQ's (Hiraoka et al., 2022).
class TwinCritics : public ActorCritic {
 public:
  void learn() final;

  [[nodiscard]] std::int64_t updates() const final { return critics_[0]->updates(); }
  void persist(const Archive& archive) override;

 protected:
  TwinCritics(const AgentContext& context, const AgentPlan& plan);

  /// Learns from `batch`.
  virtual void update() = 0;

  /// One step of both critics toward `reward + discount * (value of next_actions + bonus)`. `bonuses` may be empty.
  void fit_critics(std::span<const float> next_actions, std::span<const float> bonuses);

  enum class Judge : std::uint8_t { lower, mean, first };
  /// Returns the mean value of these actions in the batch's states, and writes each row's derivative by its action.
  float value_gradient(std::span<const float> actions, Judge judge, std::span<float> gradient);

  [[nodiscard]] bool actor_is_due() const { return updates() % options.policy_delay == 0; }

 private:
  [[nodiscard]] Memory& memory() final { return replay_.memory(); }
  void explore(std::span<const float> normals, std::span<float> action) final;
  [[nodiscard]] ArrayView joined(ArrayView observations, std::span<const float> actions);
  void fill_targets(std::span<const float> next_actions, std::span<const float> bonuses);

  ReplayLearning replay_;
  Loss value_loss_;
  std::array<Estimator*, 2> critics_{};
  std::array<Estimator*, 2> target_critics_{};
  /// A critic's outputs, and how many of the two targets' outputs make a row's target.
  std::size_t width_;
  std::size_t kept_;
  /// A net scales all its inputs, and actions should not be.
  float action_gain_;

  std::vector<float> inputs_;
  std::vector<float> next_values_;
  std::vector<float> targets_;
  std::vector<float> errors_;

  RunningMean& loss_ = add_metric("loss");
  RunningMean& q_value_ = add_metric("q_value");
};

}  // namespace knurl
