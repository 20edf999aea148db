#include "agents/td_targets.hpp"

#include <algorithm>
#include <cmath>

namespace knurl {
namespace {

/// A softmax over the legal actions.
class SoftPolicy {
 public:
  SoftPolicy(const ActionValues& state, float temperature) : values_(state.values), highest_(values_[state.best()]) {
    float sum = 0;
    for (std::size_t action = 0; action < values_.size(); ++action) {
      if (state.legal(action)) sum += std::exp((values_[action] - highest_) / temperature);
    }
    excess_ = temperature * std::log(sum);
  }

  /// The temperature times the logarithm of the action's chance.
  [[nodiscard]] float scaled_log(std::size_t action) const { return (values_[action] - highest_) - excess_; }

 private:
  std::span<const float> values_;
  float highest_;
  float excess_;
};

}  // namespace

void TdTargets::fill(const Columns& batch, Estimator& online, Estimator& target, std::span<float> targets) {
  const bool is_double = options_.type != AgentType::dqn;
  next_.make(target, batch.next_observations(), batch.rows());
  if (is_double) choosing_.make(online, batch.next_observations(), batch.rows());
  if (options_.munchausen) now_.make(target, batch.observations(), batch.rows());

  std::ranges::fill(targets, 0.0F);
  for (std::size_t i = 0; i < batch.rows(); ++i) {
    const Row row = batch.get(i);
    const ActionValues chooser = (is_double ? choosing_ : next_).state(i, row.next_mask);
    const std::span<float> own = targets.subspan(i * head_.width(), head_.width());
    if (options_.munchausen) {
      add_soft_return(row, i, chooser, own);
    } else {
      head_.add_return(own, 1, row.reward, row.discount, next_.column(i, chooser.best()));
    }
  }
}

void TdTargets::add_soft_return(const Row& row, std::size_t index, const ActionValues& chooser,
                                std::span<float> target) const {
  const auto temperature = static_cast<float>(options_.munchausen_temperature);
  const double taken =
      SoftPolicy(now_.state(index, row.mask), temperature).scaled_log(static_cast<std::size_t>(row.choice()));
  const float reward =
      row.reward + static_cast<float>(options_.munchausen_alpha * std::clamp(taken, options_.munchausen_clip, 0.0));
  // A state that has terminated may have no legal action.
  if (row.discount == 0) return head_.add_return(target, 1, reward, 0, next_.column(index, 0));

  const SoftPolicy policy(chooser, temperature);
  for (std::size_t action = 0; action < head_.actions(); ++action) {
    if (!chooser.legal(action)) continue;
    const float scaled_log = policy.scaled_log(action);
    head_.add_return(target, std::exp(scaled_log / temperature), reward - row.discount * scaled_log, row.discount,
                     next_.column(index, action));
  }
}

}  // namespace knurl
