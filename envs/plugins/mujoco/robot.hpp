// A task on a model: the resets, steps, observations and rewards of any number of copies.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "envs/plugins/mujoco/physics.hpp"
#include "envs/plugins/mujoco/side_view.hpp"
#include "envs/plugins/mujoco/tasks.hpp"
#include "knurl/envs/plugin.hpp"

namespace knurl::plugins::mujoco {

/// A copy's state is plain numbers: its last place along x, which MuJoCo's state does not determine, and then MuJoCo's.
class Robot {
 public:
  /// Throws std::invalid_argument if the task does not fit the model.
  explicit Robot(Task task);

  [[nodiscard]] const mjModel& model() const { return physics_.model(); }
  [[nodiscard]] double step_seconds() const { return model().opt.timestep * task_.frame_skip; }
  [[nodiscard]] std::size_t state_size() const { return 1 + physics_.state_size(); }
  [[nodiscard]] std::size_t observation_size() const;
  [[nodiscard]] std::vector<const char*> info_names() const;

  void reset(mjtNum* state, std::uint64_t seed, float* observation);
  plugin::Outcome step(mjtNum* state, const float* action, float* observation, float* info);
  void draw(const mjtNum* state, plugin::Canvas& canvas);

 private:
  /// One kind of number in an observation.
  struct Part {
    std::span<const mjtNum> numbers;
    Range range{};
  };

  [[nodiscard]] std::span<const mjtNum> sensor(const std::string& name, const std::string& option) const;
  void choose_observed();
  [[nodiscard]] double place() const;
  [[nodiscard]] bool is_healthy() const;
  [[nodiscard]] double squared_contact_forces() const;
  [[nodiscard]] std::array<double, 6> weights() const;
  void finish(mjtNum* state, float* observation) const;

  Task task_;
  Physics physics_;
  int body_ = 0;
  int keyframe_ = -1;
  SideView view_;
  // These point into the workspace.
  std::span<const mjtNum> reward_sensor_;
  std::span<const mjtNum> cost_sensor_;
  std::vector<Part> observed_;
};

}  // namespace knurl::plugins::mujoco
