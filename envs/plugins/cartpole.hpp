// A pole hinged on a cart, after Barto, Sutton and Anderson (1983), with Gymnasium's constants.
#pragma once

#include <array>
#include <cmath>
#include <numbers>
#include <span>
#include <stdexcept>

#include "envs/plugins/colors.hpp"
#include "knurl/envs/plugin.hpp"

namespace knurl::plugins {

class CartPole {
 public:
  static constexpr const char* description = "Push a cart left or right to keep its pole upright";
  static constexpr int observation_size = 4;
  static constexpr int action_count = 2;
  static constexpr bool plain_state = true;
  static constexpr std::array picture_size{480, 240};
  static constexpr int steps_per_second = 50;
  static constexpr std::array option_names{"gravity", "masscart", "masspole", "length", "force_mag", "tau"};

  explicit CartPole(const plugin::Options& options)
      : gravity_(options.number("gravity", 9.8)), step_seconds_(options.number("tau", 0.02)) {
    const double cart_mass = options.number("masscart", 1.0);
    const double pole_mass = options.number("masspole", 0.1);
    const double half_length = options.number("length", 0.5);
    if (cart_mass <= 0 || pole_mass <= 0 || half_length <= 0 || step_seconds_ <= 0) {
      throw std::invalid_argument("masscart, masspole, length and tau must be above 0");
    }
    const double mass = cart_mass + pole_mass;
    thrust_ = options.number("force_mag", 10.0) / mass;
    lever_ = pole_mass * half_length / mass;
    swing_length_ = half_length * 4.0 / 3.0;
  }

  [[nodiscard]] static std::array<std::pair<float, float>, 4> observation_bounds() {
    constexpr auto far = static_cast<float>(2 * track_end);
    constexpr auto low = static_cast<float>(2 * fallen_angle);
    return {{{-far, far}, {-INFINITY, INFINITY}, {-low, low}, {-INFINITY, INFINITY}}};
  }

  KNURL_DEVICE void reset(std::uint64_t seed) {
    plugin::Random random(seed);
    for (double* value : std::array{&position_, &speed_, &angle_, &spin_}) *value = random.uniform(-0.05, 0.05);
  }

  KNURL_DEVICE plugin::Outcome step(int action) {
    const double sine = std::sin(angle_);
    const double cosine = std::cos(angle_);
    const double push = (2 * action - 1) * thrust_ + lever_ * spin_ * spin_ * sine;
    const double spin_change = (gravity_ * sine - cosine * push) / (swing_length_ - lever_ * cosine * cosine);
    const double speed_change = push - lever_ * spin_change * cosine;

    position_ += step_seconds_ * speed_;
    speed_ += step_seconds_ * speed_change;
    angle_ += step_seconds_ * spin_;
    spin_ += step_seconds_ * spin_change;
    return {.reward = 1, .terminated = std::abs(position_) > track_end || std::abs(angle_) > fallen_angle};
  }

  KNURL_DEVICE void observe(std::span<float> observation) const {
    observation[0] = static_cast<float>(position_);
    observation[1] = static_cast<float>(speed_);
    observation[2] = static_cast<float>(angle_);
    observation[3] = static_cast<float>(spin_);
  }

  void draw(plugin::Canvas& canvas) const {
    const plugin::Point hinge{240 + 85 * position_, 180};
    canvas.line({240 - 85 * track_end, 206}, {240 + 85 * track_end, 206}, 4, faint);
    canvas.rectangle({hinge.x - 30, 176}, {hinge.x + 30, 197}, blue);
    for (const double side : {-18, 18}) canvas.disc({hinge.x + side, 197}, 7, ink);
    const double length = 190 * swing_length_;
    canvas.line(hinge, {hinge.x + length * std::sin(angle_), hinge.y - length * std::cos(angle_)}, 9, orange);
    canvas.disc(hinge, 4, ink);
  }

 private:
  static constexpr double track_end = 2.4;
  static constexpr double fallen_angle = 12 * std::numbers::pi / 180;

  double position_ = 0;
  double speed_ = 0;
  double angle_ = 0;
  double spin_ = 0;
  double gravity_;
  double step_seconds_;
  double thrust_;
  double lever_;
  double swing_length_;
};

}  // namespace knurl::plugins
