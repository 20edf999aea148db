#include "knurl/runners/supervised_pictures.hpp"

#include <algorithm>

namespace knurl {
namespace {

using supervised::Batch;
using supervised::Field;

constexpr Sheet::Color true_color{0, 220, 0};
constexpr Sheet::Color found_color{255, 40, 40};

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

  [[nodiscard]] Sheet sheet(std::span<const double> values, std::span<const double> originals) const {
    const std::array<double, 2> range = range_of(originals);
    return {field.shape, values, field.is_bytes && range[1] > 1 ? std::array{0.0, 255.0} : range};
  }
};

void add_answers(supervised::Learner& learner, const Subject& subject, std::map<std::string, Sheet>& sheets) {
  const supervised::Head& head = learner.design().head;
  // A stream's validation rows may be far into it.
  const bool validates = learner.feed().has(DataSplit::validation) && !learner.feed().streams();
  const Batch batch =
      learner.first_examples(validates ? DataSplit::validation : DataSplit::train, Sheet::most_pictures, nullptr);
  const std::size_t width = learner.design().spec.net.outputs();
  std::vector<float> outputs(batch.rows() * width);
  learner.estimator().predict(batch.inputs(), outputs);

  const std::vector<double> originals = subject.take_all(batch);
  Sheet sheet = subject.sheet(originals, originals);
  std::vector<double> rebuilt;
  std::vector<double> answer;
  std::vector<double> truth;
  for (std::size_t row = 0; row < batch.rows(); ++row) {
    head.read(std::span(outputs).subspan(row * width, width), learner.encoding(), answer);
    if (head.has_box) {
      head.read_truth(batch, row, learner.encoding(), truth);
      sheet.draw_box(row, std::span(truth).last(4), true_color);
      sheet.draw_box(row, std::span(answer).last(4), found_color);
    } else {
      subject.take(answer, rebuilt);
    }
  }
  sheets.emplace(head.has_box ? "boxes" : "originals", std::move(sheet));
  if (!head.has_box) sheets.emplace("reconstructions", subject.sheet(rebuilt, originals));
}

}  // namespace

std::map<std::string, Sheet> pictures_of(supervised::Learner& learner) {
  const std::span<const Field> features = learner.encoding().features();
  const auto picture = std::ranges::find_if(features, Sheet::is_picture, &Field::shape);
  if (picture == features.end()) return {};
  const Subject subject{*picture, expanded_size(std::span(features.begin(), picture))};

  Random random(learner.estimator().updates(), "pictures");
  const std::vector<double> inputs =
      subject.take_all(learner.first_examples(DataSplit::train, Sheet::most_pictures, &random));
  std::map<std::string, Sheet> sheets{{"inputs", subject.sheet(inputs, inputs)}};
  const supervised::Head& head = learner.design().head;
  if (head.has_box || head.kind == supervised::Head::Kind::reconstruction) add_answers(learner, subject, sheets);
  return sheets;
}

}  // namespace knurl
