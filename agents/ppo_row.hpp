// PPO's arithmetic for one row, and for the moments of a rollout.
#pragma once

#include <array>

#include "memories/returns.hpp"
#include "nets/loss.hpp"

namespace knurl {

/// A rollout's updates stop once the divergence is this many times `target_kl`.
inline constexpr double kl_stop_factor = 1.5;

/// The clipped objective of one row, as a loss, and its derivative by the log probability.
[[nodiscard]] KNURL_DEVICE inline LossAt clipped_surrogate(float ratio, float advantage, float clip) {
  const float clipped = std::clamp(ratio, 1 - clip, 1 + clip) * advantage;
  return ratio * advantage <= clipped ? LossAt{-ratio * advantage, -ratio * advantage} : LossAt{-clipped, 0};
}

struct PpoRow {
  KNURL_DEVICE PpoRow(float log_probability, float old_log_probability, float advantage, float clip) {
    // A larger one would overflow, and no ratio near it is of use.
    const float log_ratio = std::min(log_probability - old_log_probability, 20.0F);
    const float ratio = std::exp(log_ratio);
    surrogate = clipped_surrogate(ratio, advantage, clip);
    kl = ratio - 1 - log_ratio;
    is_clipped = std::abs(ratio - 1) > clip;
  }

  LossAt surrogate{};
  float kl = 0;
  bool is_clipped = false;
};

/// `next_return` is null where the episode or the rollout ends.
[[nodiscard]] KNURL_DEVICE inline float lambda_return(Return step, float next_value, const float* next_return,
                                                      double lambda) {
  return step.with(next_return != nullptr ? std::lerp(next_value, *next_return, static_cast<float>(lambda))
                                          : next_value);
}

/// A mean and a variance.
using Moments = std::array<double, 2>;

[[nodiscard]] KNURL_DEVICE inline double deviation_of(const Moments& moments) {
  return std::sqrt(moments[1]) + 1e-4 * std::abs(moments[0]) + 1e-8;
}

/// Running moments, once they have those of rollout `number`, counting from 1.
[[nodiscard]] KNURL_DEVICE inline Moments with_rollout(const Moments& running, const Moments& newest,
                                                       std::int64_t number) {
  const double share = std::max(1 / static_cast<double>(number), 0.1);
  const double gap = newest[0] - running[0];
  return {running[0] + share * gap, std::lerp(running[1] + share * gap * gap, newest[1], share)};
}

}  // namespace knurl
