// A rod to swing upright with a weak motor, with Gymnasium's constants.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>
#include <stdexcept>

#include "envs/plugins/colors.hpp"
#include "knurl/envs/plugin.hpp"

namespace knurl::plugins {

class Pendulum {
 public:
  static constexpr const char* id = "Pendulum-v1";
  static constexpr const char* description = "Swing a rod upright and hold it there, with a continuous torque";
  static constexpr int observation_size = 3;
  static constexpr int max_episode_steps = 200;
  static constexpr bool plain_state = true;
  static constexpr std::array picture_size{320, 320};
  static constexpr int steps_per_second = 20;
  static constexpr std::array option_names{"g", "m", "l", "dt", "max_speed", "max_torque"};

  explicit Pendulum(const plugin::Options& options)
      : gravity_(options.number("g", 10)),
        mass_(options.number("m", 1)),
        length_(options.number("l", 1)),
        step_seconds_(options.number("dt", 0.05)),
        top_spin_(options.number("max_speed", 8)),
        top_torque_(options.number("max_torque", 2)) {
    if (mass_ <= 0 || length_ <= 0 || step_seconds_ <= 0 || top_spin_ < 1 || top_torque_ <= 0) {
      throw std::invalid_argument("m, l, dt and max_torque must be above 0, and max_speed at least 1");
    }
  }

  [[nodiscard]] std::array<std::pair<float, float>, 3> observation_bounds() const {
    const auto top = static_cast<float>(top_spin_);
    return {{{-1, 1}, {-1, 1}, {-top, top}}};
  }

  [[nodiscard]] std::array<std::pair<float, float>, 1> action_bounds() const {
    const auto top = static_cast<float>(top_torque_);
    return {{{-top, top}}};
  }

  KNURL_DEVICE void reset(std::uint64_t seed) {
    plugin::Random random(seed);
    angle_ = random.uniform(-std::numbers::pi, std::numbers::pi);
    spin_ = random.uniform(-1, 1);
  }

  KNURL_DEVICE plugin::Outcome step(std::span<const float> action) {
    const double torque = std::clamp<double>(action[0], -top_torque_, top_torque_);
    const double tilt = std::remainder(angle_, 2 * std::numbers::pi);
    const double cost = tilt * tilt + 0.1 * spin_ * spin_ + 0.001 * torque * torque;
    const double spin_change = 1.5 * gravity_ / length_ * std::sin(angle_) + 3 * torque / (mass_ * length_ * length_);
    spin_ = std::clamp(spin_ + step_seconds_ * spin_change, -top_spin_, top_spin_);
    angle_ += step_seconds_ * spin_;
    return {.reward = static_cast<float>(-cost)};
  }

  KNURL_DEVICE void observe(std::span<float> observation) const {
    observation[0] = static_cast<float>(std::cos(angle_));
    observation[1] = static_cast<float>(std::sin(angle_));
    observation[2] = static_cast<float>(spin_);
  }

  void draw(plugin::Canvas& canvas) const {
    canvas.line({160, 160}, {160 + 125 * std::sin(angle_), 160 - 125 * std::cos(angle_)}, 20, blue);
    canvas.disc({160, 160}, 5, ink);
  }

 private:
  double angle_ = 0;
  double spin_ = 0;
  double gravity_;
  double mass_;
  double length_;
  double step_seconds_;
  double top_spin_;
  double top_torque_;
};

}  // namespace knurl::plugins
