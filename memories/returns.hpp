// The arithmetic of returns, for one row.
#pragma once

#include <cstdint>

#include "knurl/core/device.hpp"

namespace knurl {

/// Its target is `reward + discount * value`, where the value is of the observation that it leads to.
struct Return {
  float reward;
  float discount;

  [[nodiscard]] KNURL_DEVICE float with(float value) const {
    return discount == 0 ? reward : reward + discount * value;
  }
};

/// Of so many steps, whose rewards `reward_at` gives from the oldest on.
template <class RewardAt>
KNURL_DEVICE Return n_step_return(std::int64_t steps, double gamma, bool has_terminated, const RewardAt& reward_at) {
  double reward = 0;
  double discount = 1;
  for (std::int64_t age = 0; age < steps; ++age, discount *= gamma) reward += discount * reward_at(age);
  return {static_cast<float>(reward), has_terminated ? 0.0F : static_cast<float>(discount)};
}

}  // namespace knurl
