// What each MuJoCo environment observes and rewards, and the options that change it. See docs/mujoco.md.
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "knurl/envs/plugin.h"

namespace knurl::plugins::mujoco {

struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  [[nodiscard]] bool holds(double number) const { return number >= low && number <= high; }
};

/// Where a robot's place and height are read.
enum class Root : std::uint8_t {
  planar,  ///< qpos begins with x, z and the angle.
  free,    ///< qpos begins with x, y and z. Speed is that of `main_body`, as the last physics step began.
  any,     ///< At the centre of mass of `main_body`.
};

/// The names are those of the options, which are Gymnasium's where it has them.
struct Task {
  Root root = Root::any;
  std::string xml_file{};
  int frame_skip = 1;
  /// A name or a number.
  std::variant<std::string, int> main_body = 1;

  std::string keyframe{};
  double reset_noise_scale = 0.01;
  bool normal_velocity_noise = false;

  bool exclude_current_positions_from_observation = false;
  bool include_cfrc_ext_in_observation = false;
  Range observed_velocity_range{};
  Range contact_force_range{-1, 1};

  double forward_reward_weight = 0;
  double healthy_reward = 0;
  double ctrl_cost_weight = 0;
  double contact_cost_weight = 0;
  std::string reward_sensor{};
  double reward_sensor_weight = 1;
  std::string cost_sensor{};
  double cost_sensor_weight = 1;

  bool terminate_when_unhealthy = true;
  Range healthy_z_range{};
  Range healthy_angle_range{};
  Range healthy_state_range{};
};

struct NamedTask {
  const char* id;
  const char* description;
  Task defaults;
  /// Ends with a null.
  std::vector<const char*> option_names;
};

[[nodiscard]] const std::vector<NamedTask>& named_tasks();

/// Throws std::invalid_argument.
[[nodiscard]] Task with_options(Task task, std::span<const KnurlOption> given);

}  // namespace knurl::plugins::mujoco
