// Two hanging links with a motor between them, after Sutton (1996), with Gymnasium's constants.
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

class Acrobot {
 public:
  static constexpr const char* id = "Acrobot-v1";
  static constexpr const char* description = "Pump the joint of a hanging arm until its tip swings above a line";
  static constexpr int observation_size = 6;
  static constexpr int action_count = 3;
  static constexpr int max_episode_steps = 500;
  static constexpr bool plain_state = true;
  static constexpr std::array picture_size{320, 320};
  static constexpr int steps_per_second = 15;
  static constexpr std::array option_names{"gravity",        "link_length_1",  "link_mass_1", "link_mass_2",
                                           "link_com_pos_1", "link_com_pos_2", "link_moi",    "torque",
                                           "max_vel_1",      "max_vel_2",      "dt"};

  explicit Acrobot(const plugin::Options& options)
      : gravity_(options.number("gravity", 9.8)),
        upper_length_(options.number("link_length_1", 1)),
        mass_{options.number("link_mass_1", 1), options.number("link_mass_2", 1)},
        center_{options.number("link_com_pos_1", 0.5), options.number("link_com_pos_2", 0.5)},
        inertia_(options.number("link_moi", 1)),
        torque_(options.number("torque", 1)),
        top_spin_{options.number("max_vel_1", 4 * std::numbers::pi), options.number("max_vel_2", 9 * std::numbers::pi)},
        step_seconds_(options.number("dt", 0.2)) {
    if (std::min({upper_length_, mass_[0], mass_[1], inertia_, step_seconds_}) <= 0 ||
        std::min(top_spin_[0], top_spin_[1]) < 0.1) {
      throw std::invalid_argument("the length, masses, link_moi and dt must be above 0, and each max_vel at least 0.1");
    }
  }

  [[nodiscard]] std::array<std::pair<float, float>, 6> observation_bounds() const {
    const auto upper = static_cast<float>(top_spin_[0]);
    const auto lower = static_cast<float>(top_spin_[1]);
    return {{{-1, 1}, {-1, 1}, {-1, 1}, {-1, 1}, {-upper, upper}, {-lower, lower}}};
  }

  KNURL_DEVICE void reset(std::uint64_t seed) {
    plugin::Random random(seed);
    for (double& value : state_) value = random.uniform(-0.1, 0.1);
  }

  KNURL_DEVICE plugin::Outcome step(int action) {
    // One step of the classic Runge-Kutta method.
    const double torque = (action - 1) * torque_;
    const State first = rates(state_, torque);
    const State second = rates(ahead(first, step_seconds_ / 2), torque);
    const State third = rates(ahead(second, step_seconds_ / 2), torque);
    const State fourth = rates(ahead(third, step_seconds_), torque);
    for (int i = 0; i < 4; ++i) state_[i] += step_seconds_ / 6 * (first[i] + 2 * (second[i] + third[i]) + fourth[i]);

    for (int link = 0; link < 2; ++link) {
      state_[link] = std::remainder(state_[link], 2 * std::numbers::pi);
      state_[2 + link] = std::clamp(state_[2 + link], -top_spin_[link], top_spin_[link]);
    }
    const bool is_up = std::cos(state_[0]) + std::cos(state_[0] + state_[1]) < -1;
    return {.reward = is_up ? 0.0F : -1.0F, .terminated = is_up};
  }

  KNURL_DEVICE void observe(std::span<float> observation) const {
    for (std::size_t link = 0; link < 2; ++link) {
      observation[2 * link] = static_cast<float>(std::cos(state_[link]));
      observation[2 * link + 1] = static_cast<float>(std::sin(state_[link]));
      observation[4 + link] = static_cast<float>(state_[2 + link]);
    }
  }

  void draw(plugin::Canvas& canvas) const {
    const plugin::Point shoulder{160, 160};
    const plugin::Point elbow{160 + 72 * std::sin(state_[0]), 160 + 72 * std::cos(state_[0])};
    const double slant = state_[0] + state_[1];
    canvas.line({0, 88}, {320, 88}, 2, faint);
    canvas.line(shoulder, elbow, 13, blue);
    canvas.line(elbow, {elbow.x + 72 * std::sin(slant), elbow.y + 72 * std::cos(slant)}, 13, orange);
    for (const plugin::Point joint : {shoulder, elbow}) canvas.disc(joint, 4, ink);
  }

 private:
  /// The shoulder's angle from straight down, the elbow's from straight, and their spins.
  using State = std::array<double, 4>;

  [[nodiscard]] KNURL_DEVICE State ahead(const State& rate, double seconds) const {
    State later = state_;
    for (int i = 0; i < 4; ++i) later[i] += seconds * rate[i];
    return later;
  }

  /// Solves the arm's two equations of motion, inertia x acceleration = moment, by Cramer's rule.
  [[nodiscard]] KNURL_DEVICE State rates(const State& state, double torque) const {
    const auto [shoulder, elbow, shoulder_spin, elbow_spin] = state;
    const double coupling = mass_[1] * upper_length_ * center_[1];
    const double bent = coupling * std::cos(elbow);
    const double swung = coupling * std::sin(elbow);

    const double lower = inertia_ + mass_[1] * center_[1] * center_[1];
    const double upper = inertia_ + mass_[0] * center_[0] * center_[0] + mass_[1] * upper_length_ * upper_length_;
    const double whole = upper + lower + 2 * bent;
    const double shared = lower + bent;

    const double lower_weight = gravity_ * mass_[1] * center_[1] * std::sin(shoulder + elbow);
    const double upper_weight = gravity_ * (mass_[0] * center_[0] + mass_[1] * upper_length_) * std::sin(shoulder);
    const double at_shoulder = swung * elbow_spin * (elbow_spin + 2 * shoulder_spin) - upper_weight - lower_weight;
    const double at_elbow = torque - swung * shoulder_spin * shoulder_spin - lower_weight;

    const double determinant = whole * lower - shared * shared;
    return {shoulder_spin, elbow_spin, (lower * at_shoulder - shared * at_elbow) / determinant,
            (whole * at_elbow - shared * at_shoulder) / determinant};
  }

  State state_{};
  double gravity_;
  double upper_length_;
  std::array<double, 2> mass_;
  std::array<double, 2> center_;
  double inertia_;
  double torque_;
  std::array<double, 2> top_spin_;
  double step_seconds_;
};

}  // namespace knurl::plugins
