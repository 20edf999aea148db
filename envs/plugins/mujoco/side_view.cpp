#include "envs/plugins/mujoco/side_view.hpp"

#include <algorithm>
#include <cmath>

#include "envs/plugins/colors.hpp"

namespace knurl::plugins::mujoco {

SideView::SideView(const mjModel& model, const mjData& data, int body) : body_(body) {
  double bottom = 0;
  double top = 0;
  double reach = 0;
  for (int geom = 0; geom < model.ngeom; ++geom) {
    if (model.body_weldid[model.geom_bodyid[geom]] == 0) continue;
    const mjtNum* centre = data.geom_xpos + 3 * geom;
    bottom = std::min(bottom, centre[2] - model.geom_rbound[geom]);
    top = std::max(top, centre[2] + model.geom_rbound[geom]);
    reach = std::max(reach, std::abs(centre[0] - data.xpos[3 * body]) + model.geom_rbound[geom]);
  }
  height_ = 1.6 * std::max(top - bottom, 1.5 * reach);
  middle_z_ = (bottom + top) / 2 + height_ / 10;  // With room to jump.
}

void SideView::draw(const mjModel& model, const mjData& data, plugin::Canvas& canvas) const {
  const double width = canvas.width();
  const double height = canvas.height();
  const double pixels_per_metre = height / height_;
  const double middle = data.xpos[3 * body_];
  const auto at = [&](double x, double z) {
    return plugin::Point{width / 2 + pixels_per_metre * (x - middle), height / 2 - pixels_per_metre * (z - middle_z_)};
  };

  for (int geom = 0; geom < model.ngeom; ++geom) {
    const mjtNum* centre = data.geom_xpos + 3 * geom;
    if (model.geom_type[geom] == mjGEOM_PLANE) {
      const double level = at(0, centre[2]).y;
      canvas.line({0, level}, {width, level}, 3, faint);
      // Marks that stay with the floor show the speed.
      const double gap = width / 8;
      for (int mark = -1; mark <= 9; ++mark) {
        const double x = mark * gap + std::fmod(at(0, 0).x, gap);
        canvas.line({x, level}, {x - 8, level + 8}, 2, faint);
      }
      continue;
    }
    const mjtNum* half = model.geom_aabb + 6 * geom + 3;
    const auto axis = std::max_element(half, half + 3) - half;
    const double radius = std::max(half[(axis + 1) % 3], half[(axis + 2) % 3]);
    const double x = (half[axis] - radius) * data.geom_xmat[9 * geom + axis];
    const double z = (half[axis] - radius) * data.geom_xmat[9 * geom + 6 + axis];
    const int owner = model.geom_bodyid[geom];
    const plugin::Color fill = owner == 0 ? faint : owner == body_ ? orange : blue;
    for (const double outline : {2.0, 0.0}) {
      canvas.line(at(centre[0] - x, centre[2] - z), at(centre[0] + x, centre[2] + z),
                  2 * radius * pixels_per_metre + outline, outline > 0 ? ink : fill);
    }
  }
}

}  // namespace knurl::plugins::mujoco
