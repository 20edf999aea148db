// SAC (Haarnoja et al., 2018).
#pragma once

#include <vector>

#include "agents/squashed_gaussian.hpp"
#include "agents/twin_critics.hpp"
#include "nets/parameters.hpp"

namespace knurl {

extern const Algorithm sac_algorithm;

class Sac final : public TwinCritics {
 public:
  Sac(const AgentContext& context, const AgentPlan& plan);

  [[nodiscard]] Metrics take_metrics() override;
  void persist(const Archive& archive) override;

 private:
  void update() override;
  void update_actor();
  void exchange_parameters(const Archive& archive) override;
  /// Draws an action for each row of the actor's outputs.
  void draw(Matrix outputs);
  [[nodiscard]] float temperature() const;

  Parameters log_temperature_;
  std::vector<float> next_outputs_;
  std::vector<SquashedGaussian> draws_;
  std::vector<float> actions_;
  std::vector<float> log_probabilities_;
  std::vector<float> value_slopes_;

  RunningMean& policy_loss_ = add_metric("policy_loss");
  RunningMean& entropy_ = add_metric("entropy");
};

}  // namespace knurl
