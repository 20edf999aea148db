// The defaults that follow from the data. docs/supervised.md gives the measurements behind them.
#pragma once

#include "supervised/data/encoding.hpp"
#include "supervised/recipe.hpp"

namespace knurl::supervised {

/// Once the kinds of the fields are known.
void choose_transforms(Recipe& recipe, const Encoding& encoding);

/// Once their statistics are: the net, and then how long and how fast it is trained.
void choose_training(Recipe& recipe, const Encoding& encoding);

}  // namespace knurl::supervised
