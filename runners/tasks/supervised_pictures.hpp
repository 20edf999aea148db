// What a supervised model sees, and what it makes of it.
#pragma once

#include "runners/formats/image_grid.hpp"
#include "supervised/learner.hpp"

namespace knurl {

/// Some rows, with the net's answers and the right ones, as its Head reads them.
struct Answers {
  supervised::Batch batch;
  std::vector<std::vector<double>> found{};
  std::vector<std::vector<double>> truths{};
};
[[nodiscard]] Answers answers_for(supervised::Learner& learner, supervised::Batch batch);

/// None, or its input and then any reconstruction.
[[nodiscard]] std::vector<ImageGrid> pictures_of_row(const supervised::Learner& learner, const Answers& answers,
                                                     std::size_t row);

/// `inputs` are training's, augmented. Any `reconstructions`, with their `originals`, and any `boxes` are validation's.
[[nodiscard]] std::map<std::string, ImageGrid> pictures_of(supervised::Learner& learner);

}  // namespace knurl
