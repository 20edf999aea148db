// The targets of a batch from a replay.
#pragma once

#include "agents/q_values.hpp"
#include "memories/columns.hpp"

namespace knurl {

/// The target net says what the next action is worth. In DQN it also chooses that action, and in Double DQN the online
/// net does. Munchausen (Vieillard et al., 2020) makes the choice a softmax, and adds its logarithm to the reward.
class TdTargets {
 public:
  /// Both must outlive it.
  TdTargets(const AgentOptions& options, const ValueHead& head, std::size_t rows)
      : options_(options), head_(head), next_(head, rows), choosing_(head, rows), now_(head, rows) {}

  /// Writes a column for each row.
  void fill(const Columns& batch, Estimator& online, Estimator& target, std::span<float> targets);

 private:
  void add_soft_return(const Row& row, std::size_t index, const ActionValues& chooser, std::span<float> target) const;

  const AgentOptions& options_;
  const ValueHead& head_;
  QValues next_;
  QValues choosing_;
  QValues now_;
};

}  // namespace knurl
