#include "agents/pqn.hpp"

#include <algorithm>
#include <utility>

namespace knurl {

Pqn::Pqn(const Spaces& spaces, const AgentOptions& options, Parts parts, Random random)
    : QAgent(spaces, options, std::move(parts)),
      rollout_(spaces, {static_cast<std::size_t>(options.rollout_steps), options.gamma, options.lambda}, random),
      next_(head, batch.rows()),
      next_values_(rollout_.size()) {}

/// The returns are fixed before the first update, which does the work of a target net.
void Pqn::learn() {
  learned_until = steps();
  if (!rollout_.is_full()) return;
  value_next_states();
  rollout_.finish(next_values_);

  const std::size_t wanted = static_cast<std::size_t>(options().passes) * rollout_.size() * team().size();
  for (std::size_t given = 0; given < wanted; given += team_batch_rows()) {
    rollout_.sample(batch);
    for (std::size_t i = 0; i < batch.rows(); ++i) targets[i] = batch.get(i).reward;
    fit();
  }
}

void Pqn::value_next_states() {
  online().disable_noise();
  const Columns& rows = rollout_.rows();
  for (std::size_t first = 0; first < rows.rows(); first += batch.rows()) {
    const std::size_t count = std::min(batch.rows(), rows.rows() - first);
    next_.make(online(), {rows.next_observation(first), count * spaces().observation_size, spaces().observation_type},
               count);
    for (std::size_t i = 0; i < count; ++i) {
      const ActionValues next = next_.state(i, rows.get(first + i).next_mask);
      next_values_[first + i] = next.values[next.best()];
    }
  }
}

}  // namespace knurl
