// A few examples of a split, to show.
#pragma once

#include "supervised/learner.hpp"

namespace knurl::supervised {

/// The first few of a split, as the net is given them. With `random` they are augmented.
[[nodiscard]] Batch first_examples(Learner& learner, DataSplit split, std::size_t rows, Random* random);
/// Evenly spaced `among` its first so many, which may be sorted by class.
[[nodiscard]] Batch spread_examples(Learner& learner, DataSplit split, std::size_t rows, std::size_t among);

}  // namespace knurl::supervised
