// A normalizer's arithmetic, for one element.
#pragma once

#include <algorithm>
#include <cmath>

#include "knurl/core/device.hpp"

namespace knurl {

/// Welford's method, which stays exact where the mean is far from 0. `share` is one over the count, with this value.
KNURL_DEVICE inline void add_to_moments(double value, double share, double& mean, double& variance) {
  const double gap = value - mean;
  mean += share * gap;
  variance = (1 - share) * (variance + share * gap * gap);
}

KNURL_DEVICE inline float in_deviations(double value, double mean, double variance, double epsilon, double clip) {
  return static_cast<float>(std::clamp((value - mean) / std::sqrt(variance + epsilon), -clip, clip));
}

}  // namespace knurl
