// A weak car in a valley, after Moore (1990), with Gymnasium's constants.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <stdexcept>

#include "envs/plugins/colors.hpp"
#include "knurl/envs/plugin.hpp"

namespace knurl::plugins {

/// All but the engine and the reward.
class Valley {
 public:
  static constexpr int observation_size = 2;
  static constexpr bool plain_state = true;
  static constexpr std::array picture_size{480, 280};
  static constexpr int steps_per_second = 30;

  [[nodiscard]] std::array<std::pair<float, float>, 2> observation_bounds() const {
    const auto top = static_cast<float>(top_speed_);
    return {{{static_cast<float>(left_wall), static_cast<float>(right_wall)}, {-top, top}}};
  }

  KNURL_DEVICE void reset(std::uint64_t seed) {
    position_ = plugin::Random(seed).uniform(-0.6, -0.4);
    speed_ = 0;
  }

  KNURL_DEVICE void observe(std::span<float> observation) const {
    observation[0] = static_cast<float>(position_);
    observation[1] = static_cast<float>(speed_);
  }

  void draw(plugin::Canvas& canvas) const {
    // So many pixels above the slope.
    const auto at = [](double place, double lift) {
      const double slant = std::atan(1.125 * std::cos(3 * place));
      return plugin::Point{24 + 240 * (place - left_wall) - lift * std::sin(slant),
                           160 - 90 * std::sin(3 * place) - lift * std::cos(slant)};
    };
    for (int part = 0; part < 60; ++part) {
      canvas.line(at(left_wall + 0.03 * part, 0), at(left_wall + 0.03 * (part + 1), 0), 3, faint);
    }
    const plugin::Point post = at(goal_, 0);
    canvas.line(post, {post.x, post.y - 44}, 3, ink);
    canvas.rectangle({post.x + 1, post.y - 44}, {post.x + 22, post.y - 30}, orange);
    canvas.line(at(position_ - 0.045, 17), at(position_ + 0.045, 17), 16, blue);
    for (const double side : {-0.035, 0.035}) canvas.disc(at(position_ + side, 7), 6, ink);
  }

 protected:
  Valley(const plugin::Options& options, double usual_goal)
      : gravity_(options.number("gravity", 0.0025)),
        top_speed_(options.number("max_speed", 0.07)),
        goal_(options.number("goal_position", usual_goal)),
        goal_speed_(options.number("goal_velocity", 0)) {
    if (top_speed_ <= 0) throw std::invalid_argument("max_speed must be above 0");
  }

  /// Returns whether the car has arrived.
  KNURL_DEVICE bool drive(double push) {
    const double pull = push - gravity_ * std::cos(3 * position_);
    speed_ = std::clamp(speed_ + pull, -top_speed_, top_speed_);
    position_ = std::clamp(position_ + speed_, double{left_wall}, double{right_wall});
    if (position_ == left_wall && speed_ < 0) speed_ = 0;
    return position_ >= goal_ && speed_ >= goal_speed_;
  }

 private:
  static constexpr double left_wall = -1.2;
  static constexpr double right_wall = 0.6;

  double position_ = 0;
  double speed_ = 0;
  double gravity_;
  double top_speed_;
  double goal_;
  double goal_speed_;
};

class MountainCar : public Valley {
 public:
  static constexpr const char* id = "MountainCar-v0";
  static constexpr const char* description = "Rock a weak car until it climbs out of a valley";
  static constexpr int action_count = 3;
  static constexpr int max_episode_steps = 200;
  static constexpr std::array option_names{"force", "gravity", "max_speed", "goal_position", "goal_velocity"};

  explicit MountainCar(const plugin::Options& options) : Valley(options, 0.5), force_(options.number("force", 0.001)) {}

  KNURL_DEVICE plugin::Outcome step(int action) { return {.reward = -1, .terminated = drive((action - 1) * force_)}; }

 private:
  double force_;
};

class MountainCarContinuous : public Valley {
 public:
  static constexpr const char* id = "MountainCarContinuous-v0";
  static constexpr const char* description = "Rock a weak car out of a valley, with a continuous force that has a cost";
  static constexpr int max_episode_steps = 999;
  static constexpr std::array option_names{"power", "gravity", "max_speed", "goal_position", "goal_velocity"};

  explicit MountainCarContinuous(const plugin::Options& options)
      : Valley(options, 0.45), power_(options.number("power", 0.0015)) {}

  [[nodiscard]] static std::array<std::pair<float, float>, 1> action_bounds() { return {{{-1, 1}}}; }

  KNURL_DEVICE plugin::Outcome step(std::span<const float> action) {
    const double asked = action[0];  // All of it is paid for, even what the engine cannot give.
    const bool arrived = drive(std::clamp(asked, -1.0, 1.0) * power_);
    return {.reward = static_cast<float>((arrived ? 100 : 0) - 0.1 * asked * asked), .terminated = arrived};
  }

 private:
  double power_;
};

}  // namespace knurl::plugins
