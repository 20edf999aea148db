// DQN (Mnih et al., 2015). The rest of its family are options, or parts that it is given.
#pragma once

#include <memory>
#include <vector>

#include "agents/q_agent.hpp"
#include "agents/replay.hpp"
#include "agents/td_targets.hpp"

namespace knurl {

extern const Algorithm dqn_algorithm;
extern const Algorithm ddqn_algorithm;
extern const Algorithm rainbow_algorithm;

class Dqn final : public QAgent {
 public:
  Dqn(const AgentContext& context, const AgentPlan& plan);

  void learn() override;

  [[nodiscard]] Metrics take_metrics() override;
  void set_weights(const NamedArrays& weights) override;
  void persist(const Archive& archive) override;

 private:
  [[nodiscard]] Memory& memory() override { return replay_.memory(); }
  void update();
  void sync_target();

  std::unique_ptr<Estimator> target_;
  ReplayLearning replay_;
  std::int64_t target_syncs_ = 0;
  std::int64_t updates_at_sync_ = 0;

  TdTargets td_targets_;
  std::vector<float> errors_;
};

}  // namespace knurl
