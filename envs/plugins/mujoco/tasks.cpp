#include "envs/plugins/mujoco/tasks.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>
#include <stdexcept>
#include <string_view>

#include "knurl/envs/plugin.hpp"

namespace knurl::plugins::mujoco {
namespace {

std::vector<const char*> common_options_and(std::initializer_list<const char*> more) {
  std::vector<const char*> names{"xml_file",         "frame_skip",        "forward_reward_weight",
                                 "ctrl_cost_weight", "reset_noise_scale", "exclude_current_positions_from_observation"};
  names.insert(names.end(), more);
  names.push_back(nullptr);
  return names;
}

NamedTask ant() {
  return {"Ant-v5",
          "Walk forward on four legs",
          {.root = Root::free,
           .xml_file = "ant.xml",
           .frame_skip = 5,
           .reset_noise_scale = 0.1,
           .normal_velocity_noise = true,
           .exclude_current_positions_from_observation = true,
           .include_cfrc_ext_in_observation = true,
           .forward_reward_weight = 1,
           .healthy_reward = 1,
           .ctrl_cost_weight = 0.5,
           .contact_cost_weight = 5e-4,
           .healthy_z_range = {0.2, 1}},
          common_options_and({"healthy_reward", "terminate_when_unhealthy", "healthy_z_range", "main_body",
                              "contact_cost_weight", "contact_force_range", "include_cfrc_ext_in_observation"})};
}

NamedTask half_cheetah() {
  return {"HalfCheetah-v5",
          "Run forward on two legs, in a plane",
          {.root = Root::planar,
           .xml_file = "half_cheetah.xml",
           .frame_skip = 5,
           .reset_noise_scale = 0.1,
           .normal_velocity_noise = true,
           .exclude_current_positions_from_observation = true,
           .forward_reward_weight = 1,
           .ctrl_cost_weight = 0.1,
           .terminate_when_unhealthy = false},
          common_options_and({})};
}

NamedTask hopper() {
  return {"Hopper-v5",
          "Hop forward on one leg without falling",
          {.root = Root::planar,
           .xml_file = "hopper.xml",
           .frame_skip = 4,
           .reset_noise_scale = 5e-3,
           .exclude_current_positions_from_observation = true,
           .observed_velocity_range = {-10, 10},
           .forward_reward_weight = 1,
           .healthy_reward = 1,
           .ctrl_cost_weight = 1e-3,
           .healthy_z_range = {.low = 0.7},
           .healthy_angle_range = {-0.2, 0.2},
           .healthy_state_range = {-100, 100}},
          common_options_and({"healthy_reward", "terminate_when_unhealthy", "healthy_z_range", "healthy_angle_range",
                              "healthy_state_range"})};
}

NamedTask walker() {
  Task task = hopper().defaults;
  task.xml_file = "walker2d_v5.xml";
  task.healthy_z_range = {0.8, 2};
  task.healthy_angle_range = {-1, 1};
  task.healthy_state_range = {};
  return {"Walker2d-v5", "Walk forward on two legs without falling", task,
          common_options_and({"healthy_reward", "terminate_when_unhealthy", "healthy_z_range", "healthy_angle_range"})};
}

NamedTask any_model() {
  return {
      "MuJoCo-v0",
      "Any MJCF file, with a reward that the options choose",
      {},
      common_options_and({"healthy_reward", "terminate_when_unhealthy", "healthy_z_range", "main_body",
                          "contact_cost_weight", "contact_force_range", "include_cfrc_ext_in_observation", "keyframe",
                          "reward_sensor", "reward_sensor_weight", "cost_sensor", "cost_sensor_weight"})};
}

[[noreturn]] void refuse(const KnurlOption& option, const std::string& expected) {
  throw std::invalid_argument(std::string(option.name) + " is '" + option.text + "'; expected " + expected);
}

void read(const KnurlOption& option, double& number) { number = plugin::Options({&option, 1}).number(option.name, 0); }

void read(const KnurlOption& option, std::string& text) { text = plugin::Options({&option, 1}).text(option.name, ""); }

void read(const KnurlOption& option, bool& flag) {
  if (option.number != 0 && option.number != 1) refuse(option, "true or false");
  flag = option.number == 1;
}

void read(const KnurlOption& option, int& count) {
  if (!Range{1, 1e6}.holds(option.number) || option.number != std::floor(option.number)) {
    refuse(option, "a whole number from 1 to 1000000");
  }
  count = static_cast<int>(option.number);
}

void read(const KnurlOption& option, std::variant<std::string, int>& name_or_number) {
  if (std::isnan(option.number)) return read(option, name_or_number.emplace<std::string>());
  read(option, name_or_number.emplace<int>());
}

/// A plugin's options hold no lists, so a range is text, as in MJCF.
void read(const KnurlOption& option, Range& range) {
  std::istringstream words(option.text);
  const auto next = [&](double& number) {
    std::string word;
    words >> word;
    const auto [end, failure] = std::from_chars(word.data(), word.data() + word.size(), number);
    return failure == std::errc() && end == word.data() + word.size();
  };
  if (!next(range.low) || !next(range.high) || !(words >> std::ws).eof() || !(range.low <= range.high)) {
    refuse(option, "its least and greatest value with a space between, such as '0.7 inf'");
  }
}

}  // namespace

const std::vector<NamedTask>& named_tasks() {
  static const std::vector<NamedTask> tasks{ant(), half_cheetah(), hopper(), walker(), any_model()};
  return tasks;
}

Task with_options(Task task, std::span<const KnurlOption> given) {
  const auto take = [&](std::string_view name, auto& value) {
    const auto option = std::ranges::find(given, name, &KnurlOption::name);
    if (option != given.end()) read(*option, value);
  };
  take("xml_file", task.xml_file);
  take("frame_skip", task.frame_skip);
  take("main_body", task.main_body);
  take("keyframe", task.keyframe);
  take("reset_noise_scale", task.reset_noise_scale);
  take("exclude_current_positions_from_observation", task.exclude_current_positions_from_observation);
  take("include_cfrc_ext_in_observation", task.include_cfrc_ext_in_observation);
  take("contact_force_range", task.contact_force_range);
  take("forward_reward_weight", task.forward_reward_weight);
  take("healthy_reward", task.healthy_reward);
  take("ctrl_cost_weight", task.ctrl_cost_weight);
  take("contact_cost_weight", task.contact_cost_weight);
  take("reward_sensor", task.reward_sensor);
  take("reward_sensor_weight", task.reward_sensor_weight);
  take("cost_sensor", task.cost_sensor);
  take("cost_sensor_weight", task.cost_sensor_weight);
  take("terminate_when_unhealthy", task.terminate_when_unhealthy);
  take("healthy_z_range", task.healthy_z_range);
  take("healthy_angle_range", task.healthy_angle_range);
  take("healthy_state_range", task.healthy_state_range);

  if (task.xml_file.empty()) throw std::invalid_argument("it needs xml_file, the path of an MJCF file");
  if (task.reset_noise_scale < 0) throw std::invalid_argument("reset_noise_scale must be at least 0");
  if (task.root == Root::any && task.forward_reward_weight == 0 && task.healthy_reward == 0 &&
      task.reward_sensor.empty() && task.cost_sensor.empty()) {
    throw std::invalid_argument(
        "it has no goal; set forward_reward_weight, healthy_reward, reward_sensor or cost_sensor");
  }
  return task;
}

}  // namespace knurl::plugins::mujoco
