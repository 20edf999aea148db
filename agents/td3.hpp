// TD3 (Fujimoto et al., 2018).
#pragma once

#include <vector>

#include "agents/twin_critics.hpp"

namespace knurl {

extern const Algorithm td3_algorithm;

/// From the target actor's output and a standard normal number, to the action that the target critics value.
[[nodiscard]] inline float smoothed_action(float output, float normal, const AgentOptions& options) {
  const double noise = std::clamp(options.target_noise * normal, -options.target_noise_clip, options.target_noise_clip);
  return std::clamp(std::tanh(output) + static_cast<float>(noise), -1.0F, 1.0F);
}

class Td3 final : public TwinCritics {
 public:
  Td3(const AgentContext& context, const AgentPlan& plan);

 private:
  void update() override;
  void update_actor();

  Estimator& target_actor_;
  std::vector<float> actions_;
  std::vector<float> normals_;
  std::vector<float> value_slopes_;

  RunningMean& policy_loss_ = add_metric("policy_loss");
};

}  // namespace knurl
