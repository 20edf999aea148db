// PQN (Gallici et al., 2025): Q(lambda) on the latest steps of many copies, with no replay or target net.
#pragma once

#include <vector>

#include "agents/q_agent.hpp"
#include "memories/rollout.hpp"

namespace knurl {

extern const Algorithm pqn_algorithm;

class Pqn final : public QAgent {
 public:
  Pqn(const AgentContext& context, const AgentPlan& plan);

  void learn() override;

 private:
  Pqn(const AgentContext& context, const AgentPlan& plan, Minibatches minibatches);

  [[nodiscard]] Memory& memory() override { return rollout_; }
  void value_next_states();

  Rollout rollout_;
  std::size_t minibatches_;
  QValues next_;
  std::vector<float> next_values_;
  std::vector<float> returns_;
};

}  // namespace knurl
