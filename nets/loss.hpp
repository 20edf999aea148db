// Each loss, for one row.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "knurl/core/device.hpp"
#include "knurl/nets/custom.hpp"
#include "knurl/nets/options.hpp"

namespace knurl {

struct Loss {
  /// Never AutomaticLoss.
  LossOptions options{};
  /// Empty, or the weight of a row of each class. For a sigmoid, two for each output: that of a 0, and that of a 1.
  std::vector<float> class_weights{};
  LossCode code{};
  /// With Huber: the outputs are evenly spaced quantiles, and the targets a sample (Dabney et al., 2018). It is the sum
  /// over the outputs, of the mean over the targets.
  bool is_quantile = false;

  /// The mean over a row's outputs, or a softmax's one value. It writes the derivative by each output.
  double operator()(std::span<const float> outputs, std::span<const float> targets, std::span<float> gradient) const;
};

/// Whether it is a function of each error, output minus target, and so has a `loss_at`.
[[nodiscard]] inline bool is_regression(const LossOptions& loss) {
  return std::holds_alternative<Huber>(loss) || std::holds_alternative<MeanSquaredError>(loss) ||
         std::holds_alternative<MeanAbsoluteError>(loss);
}

struct LossAt {
  float value;
  float slope;
};

KNURL_DEVICE inline LossAt loss_at(const MeanSquaredError& /*loss*/, float error) { return {error * error, 2 * error}; }

KNURL_DEVICE inline LossAt loss_at(const MeanAbsoluteError& /*loss*/, float error) {
  return {std::abs(error), error == 0 ? 0.0F : std::copysign(1.0F, error)};
}

KNURL_DEVICE inline LossAt loss_at(const Huber& loss, float error) {
  const auto delta = static_cast<float>(loss.delta);
  const float slope = std::clamp(error, -delta, delta);
  return {slope * (error - slope / 2), slope};
}

}  // namespace knurl
