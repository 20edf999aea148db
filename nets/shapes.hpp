// What each kind of layer makes of its input's shape.
#pragma once

#include "nets/plan.hpp"

namespace knurl {

/// Fills in all of a layer that follows from its options and links. Throws InputError where they do not fit.
void infer_shapes(LayerPlan& layer);

}  // namespace knurl
