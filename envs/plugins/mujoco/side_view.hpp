// A sketch of a MuJoCo model from the side, which needs no OpenGL.
#pragma once

#include <mujoco/mujoco.h>

#include "knurl/envs/canvas.hpp"

namespace knurl::plugins::mujoco {

/// It follows one body along x. Each geom is drawn as a rod along its longest axis.
class SideView {
 public:
  SideView() = default;
  /// Frames all that moves, as `data` poses it.
  SideView(const mjModel& model, const mjData& data, int body);

  void draw(const mjModel& model, const mjData& data, plugin::Canvas& canvas) const;

 private:
  int body_ = 0;
  // What the picture shows, in metres.
  double middle_z_ = 0;
  double height_ = 0;
};

}  // namespace knurl::plugins::mujoco
