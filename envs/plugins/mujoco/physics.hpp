// One MJCF model, and one workspace that each copy's state is loaded into in turn.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "envs/plugins/mujoco/library.hpp"

namespace knurl::plugins::mujoco {

class Physics {
 public:
  /// As in Gymnasium, a file that begins with none of . / ~ is one of its models. Throws std::invalid_argument.
  explicit Physics(const std::string& xml_file);

  [[nodiscard]] const mjModel& model() const { return *model_; }
  [[nodiscard]] mjData& data() { return *data_; }
  [[nodiscard]] const mjData& data() const { return *data_; }

  /// Throws std::invalid_argument, which names `option` and what the model has.
  [[nodiscard]] int find(mjtObj type, const std::string& name, const std::string& option) const;

  /// In numbers. A state is all that a step depends on, with the solver's warm start.
  [[nodiscard]] std::size_t state_size() const { return mj_.mj_stateSize(model_.get(), mjSTATE_INTEGRATION); }
  void save(mjtNum* state) const { mj_.mj_getState(model_.get(), data_.get(), state, mjSTATE_INTEGRATION); }
  void load(const mjtNum* state) { mj_.mj_setState(model_.get(), data_.get(), state, mjSTATE_INTEGRATION); }

  /// To the model's own pose if `keyframe` is -1.
  void reset(int keyframe) { mj_.mj_resetDataKeyframe(model_.get(), data_.get(), keyframe); }
  /// Throws std::runtime_error where MuJoCo only warns, and then starts again or drops contacts.
  void step();

  // A step leaves what is derived from the state as it was before the step. These compute it.
  void derive_poses() { mj_.mj_kinematics(model_.get(), data_.get()); }
  void derive_all() { mj_.mj_forward(model_.get(), data_.get()); }
  void derive_contact_forces() { mj_.mj_rnePostConstraint(model_.get(), data_.get()); }

 private:
  void check_model() const;

  const Library& mj_ = library();
  std::unique_ptr<mjModel, void (*)(mjModel*)> model_{nullptr, mj_.mj_deleteModel};
  std::unique_ptr<mjData, void (*)(mjData*)> data_{nullptr, mj_.mj_deleteData};
};

}  // namespace knurl::plugins::mujoco
