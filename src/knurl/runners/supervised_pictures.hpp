// Internal. What a supervised model sees, and what it makes of it.
#pragma once

#include "knurl/runners/sheet.hpp"
#include "knurl/supervised/learner.hpp"

namespace knurl {

/// `inputs` are training's, augmented. Any `reconstructions`, with their `originals`, and any `boxes` are validation's.
[[nodiscard]] std::map<std::string, Sheet> pictures_of(supervised::Learner& learner);

}  // namespace knurl
