#include "envs/plugins/mujoco/robot.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>

namespace knurl::plugins::mujoco {
namespace {

/// In the order of `weights`.
constexpr std::array term_names{"reward_forward", "reward_survive", "reward_ctrl",
                                "reward_contact", "reward_sensor",  "reward_cost_sensor"};

std::span<const mjtNum> numbers(const mjtNum* first, mjtSize count) { return {first, static_cast<std::size_t>(count)}; }

double squared(std::span<const mjtNum> vector) {
  return std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0);
}

double standard_normal(plugin::Random& random) {
  const double radius = std::sqrt(-2 * std::log(1 - random.uniform(0, 1)));
  return radius * std::cos(random.uniform(0, 2 * std::numbers::pi));
}

/// How many of the first positions say only where on the floor the robot is.
int floor_positions(const mjModel& model, Root root) {
  if (root != Root::any) return root == Root::free ? 2 : 1;
  if (model.jnt_type[0] == mjJNT_FREE) return 2;
  if (model.jnt_type[0] == mjJNT_SLIDE) return 1;
  throw std::invalid_argument("exclude_current_positions_from_observation needs a first joint that is free or slides");
}

}  // namespace

Robot::Robot(Task task) : task_(std::move(task)), physics_(task_.xml_file) {
  if (task_.root != Root::any && model().nq < 3) {
    throw std::invalid_argument("xml_file: the model has under 3 positions, so it is another robot; use MuJoCo-v0");
  }
  const auto* name = std::get_if<std::string>(&task_.main_body);
  body_ = name != nullptr ? physics_.find(mjOBJ_BODY, *name, "main_body") : std::get<int>(task_.main_body);
  if (body_ < 1 || body_ >= model().nbody) {
    throw std::invalid_argument("main_body must be one of the bodies 1 to " + std::to_string(model().nbody - 1));
  }
  if (!task_.keyframe.empty()) keyframe_ = physics_.find(mjOBJ_KEY, task_.keyframe, "keyframe");
  reward_sensor_ = sensor(task_.reward_sensor, "reward_sensor");
  cost_sensor_ = sensor(task_.cost_sensor, "cost_sensor");
  if (reward_sensor_.size() > 1) {
    throw std::invalid_argument("reward_sensor gives " + std::to_string(reward_sensor_.size()) +
                                " numbers; expected one. cost_sensor takes a vector");
  }
  choose_observed();
  physics_.reset(keyframe_);
  physics_.derive_poses();
  view_ = SideView(model(), physics_.data(), body_);
}

std::span<const mjtNum> Robot::sensor(const std::string& name, const std::string& option) const {
  if (name.empty()) return {};
  const int id = physics_.find(mjOBJ_SENSOR, name, option);
  return numbers(physics_.data().sensordata + model().sensor_adr[id], model().sensor_dim[id]);
}

void Robot::choose_observed() {
  const mjData& data = physics_.data();
  const int skipped = task_.exclude_current_positions_from_observation ? floor_positions(model(), task_.root) : 0;
  observed_ = {{numbers(data.qpos, model().nq).subspan(skipped)},
               {numbers(data.qvel, model().nv), task_.observed_velocity_range}};
  if (task_.root == Root::any) {
    observed_.push_back({numbers(data.act, model().na)});
    observed_.push_back({numbers(data.sensordata, model().nsensordata)});
  }
  if (task_.include_cfrc_ext_in_observation) {  // Body 0 is the world.
    observed_.push_back({numbers(data.cfrc_ext, 6 * model().nbody).subspan(6), task_.contact_force_range});
  }
}

std::size_t Robot::observation_size() const {
  std::size_t size = 0;
  for (const Part& part : observed_) size += part.numbers.size();
  return size;
}

std::array<double, 6> Robot::weights() const {
  return {task_.forward_reward_weight,
          task_.healthy_reward,
          -task_.ctrl_cost_weight,
          -task_.contact_cost_weight,
          reward_sensor_.empty() ? 0 : task_.reward_sensor_weight,
          cost_sensor_.empty() ? 0 : -task_.cost_sensor_weight};
}

std::vector<const char*> Robot::info_names() const {
  std::vector<const char*> names{"x_velocity"};
  for (std::size_t term = 0; const double weight : weights()) {
    if (weight != 0) names.push_back(term_names[term]);
    ++term;
  }
  return names;
}

void Robot::reset(mjtNum* state, std::uint64_t seed, float* observation) {
  physics_.reset(keyframe_);
  mjData& data = physics_.data();
  plugin::Random random(seed);
  const double scale = task_.reset_noise_scale;
  for (int i = 0; i < model().nq; ++i) data.qpos[i] += random.uniform(-scale, scale);
  for (int i = 0; i < model().nv; ++i) {
    data.qvel[i] += task_.normal_velocity_noise ? scale * standard_normal(random) : random.uniform(-scale, scale);
  }
  physics_.derive_all();
  // Gymnasium's first observation has no contact forces, even on the floor.
  if (task_.root == Root::any) physics_.derive_contact_forces();
  finish(state, observation);
}

plugin::Outcome Robot::step(mjtNum* state, const float* action, float* observation, float* info) {
  physics_.load(state + 1);
  std::copy_n(action, model().nu, physics_.data().ctrl);
  for (int frame = 0; frame < task_.frame_skip; ++frame) physics_.step();
  if (task_.root == Root::any) physics_.derive_all();
  const bool feels_contacts = task_.include_cfrc_ext_in_observation || task_.contact_cost_weight != 0;
  if (feels_contacts) physics_.derive_contact_forces();

  const double speed = (place() - state[0]) / step_seconds();
  const bool healthy = is_healthy();
  const std::array terms{speed,
                         healthy ? 1.0 : 0.0,
                         squared(numbers(physics_.data().ctrl, model().nu)),
                         feels_contacts ? squared_contact_forces() : 0,
                         reward_sensor_.empty() ? 0 : reward_sensor_[0],
                         std::sqrt(squared(cost_sensor_))};
  double reward = 0;
  *info++ = static_cast<float>(speed);
  for (std::size_t term = 0; const double weight : weights()) {
    const double part = weight * terms[term++];
    reward += part;
    if (weight != 0) *info++ = static_cast<float>(part);
  }
  finish(state, observation);
  return {.reward = static_cast<float>(reward), .terminated = task_.terminate_when_unhealthy && !healthy};
}

double Robot::place() const {
  const mjData& data = physics_.data();
  if (task_.root == Root::planar) return data.qpos[0];
  return (task_.root == Root::free ? data.xpos : data.xipos)[3 * body_];
}

bool Robot::is_healthy() const {
  const mjData& data = physics_.data();
  if (task_.root == Root::any) return task_.healthy_z_range.holds(data.xipos[3 * body_ + 2]);
  if (task_.root == Root::free) return task_.healthy_z_range.holds(data.qpos[2]);
  const auto is_moderate = [&](double number) { return task_.healthy_state_range.holds(number); };
  return task_.healthy_z_range.holds(data.qpos[1]) && task_.healthy_angle_range.holds(data.qpos[2]) &&
         std::all_of(data.qpos + 2, data.qpos + model().nq, is_moderate) &&
         std::all_of(data.qvel, data.qvel + model().nv, is_moderate);
}

double Robot::squared_contact_forces() const {
  double sum = 0;
  for (const double force : numbers(physics_.data().cfrc_ext, 6 * model().nbody)) {
    const double clipped = std::clamp(force, task_.contact_force_range.low, task_.contact_force_range.high);
    sum += clipped * clipped;
  }
  return sum;
}

void Robot::finish(mjtNum* state, float* observation) const {
  state[0] = place();
  physics_.save(state + 1);
  for (const auto& [part, range] : observed_) {
    for (const double number : part) *observation++ = static_cast<float>(std::clamp(number, range.low, range.high));
  }
}

void Robot::draw(const mjtNum* state, plugin::Canvas& canvas) {
  physics_.load(state + 1);
  physics_.derive_poses();
  view_.draw(model(), physics_.data(), canvas);
}

}  // namespace knurl::plugins::mujoco
