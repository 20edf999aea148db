// One element of SAC's action: tanh of a normal draw, with its density and gradient.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "knurl/core/device.hpp"

namespace knurl {

/// Of the standard normal distribution.
[[nodiscard]] KNURL_DEVICE inline float normal_log_density(float x) {
  constexpr float log_root_two_pi = 0.9189385332F;
  return -x * x / 2 - log_root_two_pi;
}

struct SquashedGaussian {
  static constexpr float least_log_deviation = -20;
  static constexpr float most_log_deviation = 2;

  SquashedGaussian() = default;
  SquashedGaussian(float mean, float log_deviation, float normal) {
    const float bounded = std::clamp(log_deviation, least_log_deviation, most_log_deviation);
    is_bounded = bounded != log_deviation;
    noise = std::exp(bounded) * normal;
    // 1 - tanh(x)^2 is 0 in float32 from x = 9, so its logarithm comes from this.
    const float size = std::abs(mean + noise);
    const float small = std::exp(-2 * size);
    action = std::copysign((1 - small) / (1 + small), mean + noise);
    const float log_slope = 2 * (std::numbers::ln2_v<float> - size - std::log(1 + small));
    log_probability = normal_log_density(normal) - bounded - log_slope;
  }

  struct Gradient {
    float mean;
    float log_deviation;
  };
  /// From a loss's derivatives by the action and by its log probability, with the normal draw held fixed.
  [[nodiscard]] Gradient backward(float by_action, float by_log_probability) const {
    const float by_draw = by_action * (1 - action * action) + by_log_probability * 2 * action;
    return {by_draw, is_bounded ? 0 : by_draw * noise - by_log_probability};
  }

  float action = 0;
  float log_probability = 0;
  float noise = 0;
  bool is_bounded = false;
};

}  // namespace knurl
