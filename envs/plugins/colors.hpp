// What the bundled environments are drawn in.
#pragma once

#include "knurl/envs/canvas.hpp"

namespace knurl::plugins {

inline constexpr plugin::Color ink{40, 48, 60};
inline constexpr plugin::Color faint{190, 197, 206};
inline constexpr plugin::Color blue{0, 114, 178};
inline constexpr plugin::Color orange{230, 140, 20};

}  // namespace knurl::plugins
