#include "supervised/samples.hpp"

namespace knurl::supervised {

Batch first_examples(Learner& learner, DataSplit split, std::size_t rows, Random* random) {
  std::vector<float> example(learner.encoding().packed_example());
  Batch batch(learner.encoding(), learner.design().goals, learner.recipe().data.augment);
  for (const auto pass = learner.in_order(split); batch.rows() < rows && pass->next(example);) {
    batch.add(example, random);
  }
  return batch;
}

Batch spread_examples(Learner& learner, DataSplit split, std::size_t rows, std::size_t among) {
  std::vector<float> example(learner.encoding().packed_example());
  std::size_t count = 0;
  for (const auto pass = learner.in_order(split); count < among && pass->next(example);) ++count;
  Batch batch(learner.encoding(), learner.design().goals);
  const auto pass = learner.in_order(split);
  for (std::size_t row = 0; row < count && pass->next(example); ++row) {
    if (row * rows >= batch.rows() * count && batch.rows() < rows) batch.add(example);
  }
  return batch;
}

}  // namespace knurl::supervised
