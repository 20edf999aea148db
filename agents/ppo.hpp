// PPO (Schulman et al., 2017).
#pragma once

#include <vector>

#include "agents/actor_critic.hpp"
#include "agents/on_policy.hpp"
#include "agents/ppo_row.hpp"
#include "nets/parameters.hpp"

namespace knurl {

extern const Algorithm ppo_algorithm;

/// The name of its log deviations among its weights.
inline constexpr std::string_view log_deviation_name = "policy/log_deviation";

class Ppo final : public ActorCritic {
 public:
  Ppo(const AgentContext& context, const AgentPlan& plan);

  void act_in(CopyList copies, ArrayView observations, WritableView actions,
              std::span<const std::uint8_t> masks) override;
  void learn() override;
  void cut_episodes() override;

  [[nodiscard]] std::int64_t updates() const override { return actor.updates(); }
  void persist(const Archive& archive) override;

 private:
  Ppo(const AgentContext& context, const AgentPlan& plan, const Minibatches& minibatches);

  void before_storing(CopyList copies, const Transitions& step) override;
  [[nodiscard]] Memory& memory() override { return rollout_; }
  void explore(std::span<const float> normals, std::span<float> action) override {
    head.sample(normals, random, action);
  }
  void exchange_parameters(const Archive& archive) override;

  void evaluate_rollout();
  void estimate_advantages();
  [[nodiscard]] std::span<const float> outputs_of(Estimator& net, const std::uint8_t* observations, std::size_t rows,
                                                  std::span<float> states);
  [[nodiscard]] float value_after(std::size_t row);
  [[nodiscard]] Forward forward(Estimator& net, RecurrentState& state);
  [[nodiscard]] float value_in(std::span<const float> outputs, std::size_t row) const;
  /// Returns false, and changes nothing, once the policy has moved too far.
  [[nodiscard]] bool update();
  [[nodiscard]] double add_value_gradient(const Forward& pass);

  /// The actor itself, if they are shared. The value is its last output.
  Estimator& critic_;
  /// Unused if they are.
  RecurrentState critic_state_;
  Parameters log_deviations_;
  Loss value_loss_;
  Rollout rollout_;
  std::size_t minibatches_;
  /// The critic learns returns less their mean and over their deviation, so that rewards may have any scale.
  /// With no deviation at first, an untrained critic's outputs cannot drown small rewards.
  Moments return_moments_{0, 0};
  std::int64_t rollouts_ = 0;

  // For each row of the rollout.
  std::vector<float> old_log_probabilities_;
  std::vector<float> values_;
  std::vector<float> next_values_;
  std::vector<float> returns_;
  std::vector<float> advantages_;
  std::vector<float> net_outputs_;

  RunningMean& loss_ = add_metric("loss");
  RunningMean& policy_loss_ = add_metric("policy_loss");
  RunningMean& critic_loss_ = add_metric("value_loss");
  RunningMean& kl_ = add_metric("kl");
  RunningMean& clipped_ = add_metric("clipped_share");
  RunningMean& entropy_ = add_metric("entropy");
  RunningMean& explained_ = add_metric("explained_variance");
  RunningMean& value_ = add_metric("value");
};

}  // namespace knurl
