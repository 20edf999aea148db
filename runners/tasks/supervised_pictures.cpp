#include "runners/tasks/supervised_pictures.hpp"

#include <algorithm>

#include "supervised/samples.hpp"

namespace knurl {
namespace {

using supervised::Batch;
using supervised::Field;

constexpr ImageGrid::Color true_color{0, 220, 0};
constexpr ImageGrid::Color found_color{255, 40, 40};

/// The first feature that is a picture.
struct Subject {
  const Field& field;
  std::size_t offset;

  /// Appends its part of a row of the net's inputs, in the data's own units.
  void take(const auto& row, std::vector<double>& values) const {
    const auto own = std::span(row).subspan(offset, field.expanded_size());
    field.restore(&*values.insert(values.end(), own.begin(), own.end()));
  }

  [[nodiscard]] std::vector<double> take_all(const Batch& batch) const {
    std::vector<double> values;
    for (std::size_t row = 0; row < batch.rows(); ++row) take(batch.inputs_of(row), values);
    return values;
  }

  [[nodiscard]] ImageGrid grid(std::span<const double> values, std::span<const double> originals) const {
    const std::array<double, 2> range = range_of(originals);
    return {field.shape, values, field.is_bytes && range[1] > 1 ? std::array{0.0, 255.0} : range};
  }
};

std::optional<Subject> subject_of(const supervised::Learner& learner) {
  const std::span<const Field> features = learner.encoding().features();
  const auto picture = std::ranges::find_if(features, ImageGrid::is_picture, &Field::shape);
  if (picture == features.end()) return std::nullopt;
  return Subject{*picture, expanded_size(std::span(features.begin(), picture))};
}

void add_answers(supervised::Learner& learner, const Subject& subject, std::map<std::string, ImageGrid>& grids) {
  const supervised::Head& head = learner.design().head;
  // A stream's validation rows may be far into it.
  const bool validates = learner.feed().has(DataSplit::validation) && !learner.feed().streams();
  const auto [batch, found, truths] = answers_for(
      learner,
      first_examples(learner, validates ? DataSplit::validation : DataSplit::train, ImageGrid::most_pictures, nullptr));

  const std::vector<double> originals = subject.take_all(batch);
  ImageGrid grid = subject.grid(originals, originals);
  std::vector<double> rebuilt;
  for (std::size_t row = 0; row < batch.rows(); ++row) {
    if (head.has_box) {
      grid.draw_box(row, std::span(truths[row]).last(4), true_color);
      grid.draw_box(row, std::span(found[row]).last(4), found_color);
    } else {
      subject.take(found[row], rebuilt);
    }
  }
  grids.emplace(head.has_box ? "boxes" : "originals", std::move(grid));
  if (!head.has_box) grids.emplace("reconstructions", subject.grid(rebuilt, originals));
}

}  // namespace

Answers answers_for(supervised::Learner& learner, Batch batch) {
  Answers answers{std::move(batch)};
  const supervised::Head& head = learner.design().head;
  const std::size_t width = learner.design().spec.net.outputs();
  std::vector<float> outputs(answers.batch.rows() * width);
  learner.estimator().predict(answers.batch.inputs(), outputs);
  for (std::size_t row = 0; row < answers.batch.rows(); ++row) {
    head.read(std::span(outputs).subspan(row * width, width), answers.batch, row, learner.encoding(),
              answers.found.emplace_back());
    head.read_truth(answers.batch, row, learner.encoding(), answers.truths.emplace_back());
  }
  return answers;
}

std::vector<ImageGrid> pictures_of_row(const supervised::Learner& learner, const Answers& answers, std::size_t row) {
  const std::optional<Subject> subject = subject_of(learner);
  if (!subject) return {};
  std::vector<double> original;
  subject->take(answers.batch.inputs_of(row), original);
  std::vector<ImageGrid> grids{subject->grid(original, original)};
  if (learner.design().head.kind == supervised::Head::Kind::reconstruction) {
    std::vector<double> rebuilt;
    subject->take(answers.found[row], rebuilt);
    grids.push_back(subject->grid(rebuilt, original));
  }
  return grids;
}

std::map<std::string, ImageGrid> pictures_of(supervised::Learner& learner) {
  const std::optional<Subject> found = subject_of(learner);
  if (!found) return {};
  const Subject& subject = *found;

  Random random(learner.estimator().updates(), "pictures");
  const std::vector<double> inputs =
      subject.take_all(first_examples(learner, DataSplit::train, ImageGrid::most_pictures, &random));
  std::map<std::string, ImageGrid> grids{{"inputs", subject.grid(inputs, inputs)}};
  const supervised::Head& head = learner.design().head;
  if (head.has_box || head.kind == supervised::Head::Kind::reconstruction) add_answers(learner, subject, grids);
  return grids;
}

}  // namespace knurl
