// Internal. Each loss as a function of one error, output minus target.
#pragma once

#include <algorithm>
#include <cmath>

#include "knurl/nets/options.hpp"

namespace knurl {

struct LossAt {
  float value;
  float slope;
};

inline LossAt loss_at(const MeanSquaredError& /*loss*/, float error) { return {error * error, 2 * error}; }

inline LossAt loss_at(const MeanAbsoluteError& /*loss*/, float error) {
  return {std::abs(error), error == 0 ? 0.0F : std::copysign(1.0F, error)};
}

inline LossAt loss_at(const Huber& loss, float error) {
  const auto delta = static_cast<float>(loss.delta);
  const float slope = std::clamp(error, -delta, delta);
  return {slope * (error - slope / 2), slope};
}

}  // namespace knurl
