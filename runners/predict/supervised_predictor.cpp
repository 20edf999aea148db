#include <fmt/format.h>

#include <algorithm>

#include "runners/predict/predictor.hpp"
#include "runners/tasks/tasks.hpp"
#include "supervised/data/examples.hpp"
#include "supervised/head.hpp"
#include "supervised/readers/words.hpp"

namespace knurl {
namespace {

using supervised::Field;
using Kind = supervised::Head::Kind;

class SupervisedPredictor final : public Predictor {
 public:
  SupervisedPredictor(const Experiment& experiment, const SavedModel& saved, Shards input,
                      const LoadCallbacks& callbacks)
      : recipe_(supervised_recipe(experiment)),
        callbacks_(callbacks),
        encoding_(bound(saved.encoding(), recipe_)),
        design_(design(recipe_, encoding_)),
        names_files_(std::ranges::count(encoding_.features(), Field::Kind::picture, &Field::kind) > 0 ||
                     supervised::format_of(input.front().path) == DataOptions::Format::images),
        cursor_(std::move(input), encoding_.features(), request(), callbacks),
        packer_(cursor_),
        windows_(encoding_, cursor_, 0),
        batch_(encoding_, {}),
        example_(encoding_.packed_inputs()) {
    spec = design_.spec;
    signature = supervised_signature(experiment.task, spec.net);
    name_columns();
  }

  [[nodiscard]] ArrayView read() override {
    batch_.clear();
    rows_.clear();
    while (batch_.rows() < spec.batch_size && cursor_.next()) {
      const bool is_full = windows_.add(packer_, DataSplit::test, example_);
      lacks_a_window_ = lacks_a_window_ && !is_full;
      batch_.add(example_);
      carried.add_row(cursor_.source());
      rows_.push_back({is_full, packer_.picture_size(), file_name()});
    }
    if (rows_.empty()) packer_.report(callbacks_);
    if (rows_.empty() && lacks_a_window_) {
      callbacks_.warn(fmt::format("nothing is predicted, as a window needs {} rows", encoding_.window));
    }
    return batch_.inputs();
  }

  [[nodiscard]] bool is_ready(std::size_t row) const override { return rows_[row].is_ready; }

  void answer(std::size_t row, std::span<const float> outputs, std::vector<Setting>& values) override {
    const supervised::Head& head = design_.head;
    head.read(outputs, batch_, row, encoding_, answer_);
    const std::span<double> own = std::span(answer_).first(head.names.size());
    double squares = 0;
    if (head.kind == Kind::classes) values.emplace_back(head.names[std::ranges::max_element(own) - own.begin()]);
    if (head.kind == Kind::flags) values.emplace_back(raised_flags(own));
    if (head.kind == Kind::reconstruction) squares = restore_inputs(own, batch_.inputs_of(row));
    values.insert(values.end(), own.begin(), own.end());
    if (head.kind == Kind::reconstruction) values.emplace_back(squares / static_cast<double>(own.size()));
    if (head.has_box) add_box(std::span(answer_).last(4), rows_[row].picture_size, values);
    for (const auto& [field, term] : extras_) {
      values.push_back(extra_answer(*field, outputs.subspan(term->offset, term->width)));
    }
    if (names_files_) values.emplace_back(rows_[row].file);
  }

 private:
  struct Row {
    bool is_ready;
    std::array<double, 2> picture_size;
    std::string file;
  };

  static supervised::Encoding bound(supervised::Encoding encoding, const supervised::Recipe& recipe) {
    encoding.bind(recipe.data.transforms);
    return encoding;
  }

  [[nodiscard]] supervised::ReadRequest request() const {
    supervised::ReadRequest request = encoding_.request(recipe_.data);
    request.predicts = true;
    for (const Field& field : encoding_.truths()) request.targets.push_back(field.name);
    return request;
  }

  void name_columns() {
    const supervised::Head& head = design_.head;
    const bool has_classes = head.has_classes();
    if (has_classes || head.names.size() == 1) columns.push_back({"prediction", has_classes ? "prediction" : "values"});
    for (std::size_t i = 0; i < head.names.size() && (has_classes || head.names.size() > 1); ++i) {
      columns.push_back({(has_classes ? "p_" : "prediction_") + head.names[i], has_classes ? "values" : "prediction"});
    }
    if (head.kind == Kind::reconstruction) columns.push_back({"error", "error"});
    const bool has_sizes = recipe_.data.box_format == DataOptions::BoxFormat::xywh;
    for (const char* side :
         has_sizes ? std::array{"x", "y", "width", "height"} : std::array{"xmin", "ymin", "xmax", "ymax"}) {
      if (head.has_box) columns.push_back({side, "box"});
    }
    for (std::size_t i = 0; i < recipe_.objectives.size(); ++i) {
      for (const Field& field : encoding_.with(Field::Role::extra)) {
        if (field.is_array() ||
            supervised::column_key(field.name) != supervised::column_key(recipe_.objectives[i].target)) {
          continue;
        }
        extras_.emplace_back(&field, &design_.spec.terms[i]);
        columns.push_back({"prediction_" + recipe_.objectives[i].name, recipe_.objectives[i].name});
      }
    }
    if (names_files_) columns.push_back({"file", "file"});
  }

  [[nodiscard]] std::string file_name() const {
    for (std::size_t i = 0; names_files_ && i < cursor_.fields().size(); ++i) {
      if (cursor_.fields()[i].is_array() && cursor_.cell(i).kind == supervised::Cell::Kind::word) {
        return std::string(cursor_.cell(i).text);
      }
    }
    return "";
  }

  [[nodiscard]] std::string raised_flags(std::span<const double> probabilities) const {
    std::string names;
    for (std::size_t i = 0; i < probabilities.size(); ++i) {
      if (probabilities[i] > 0.5) names += (names.empty() ? "" : "|") + design_.head.names[i];
    }
    return names;
  }

  /// Puts it in the data's own units. Returns its squared error before that.
  double restore_inputs(std::span<double> reconstruction, std::span<const float> inputs) const {
    double squares = 0;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      squares += (reconstruction[i] - inputs[i]) * (reconstruction[i] - inputs[i]);
    }
    double* next = reconstruction.data();
    for (std::size_t step = 0; step < encoding_.steps(); ++step) {
      for (const Field& field : encoding_.features()) next = field.restore(next);
    }
    return squares;
  }

  void add_box(std::span<const double> sides, std::array<double, 2> size, std::vector<Setting>& values) const {
    using enum DataOptions::BoxFormat;
    for (std::size_t side = 0; side < 4; ++side) {
      const double from = side >= 2 && recipe_.data.box_format == xywh ? sides[side - 2] : 0;
      values.emplace_back((sides[side] - from) * (recipe_.data.box_format == fractions ? 1 : size.at(side % 2)));
    }
  }

  static Setting extra_answer(const Field& field, std::span<const float> outputs) {
    if (field.kind == Field::Kind::category) {
      const bool is_logit = outputs.size() < field.vocabulary.size();
      return field.vocabulary.values().at(is_logit ? outputs[0] > 0
                                                   : std::ranges::max_element(outputs) - outputs.begin());
    }
    double value = outputs[0];
    field.restore(&value);
    return value;
  }

  supervised::Recipe recipe_;
  LoadCallbacks callbacks_;
  supervised::Encoding encoding_;
  supervised::Design design_;
  bool names_files_;
  supervised::Cursor cursor_;
  supervised::Packer packer_;
  supervised::Windows windows_;
  supervised::Batch batch_;
  std::vector<float> example_;
  std::vector<std::pair<const Field*, const Term*>> extras_;
  std::vector<Row> rows_;
  bool lacks_a_window_ = encoding_.window > 0;
  std::vector<double> answer_;
};

}  // namespace

std::unique_ptr<Predictor> make_supervised_predictor(const Experiment& experiment, const SavedModel& saved,
                                                     Shards input, const LoadCallbacks& callbacks) {
  return std::make_unique<SupervisedPredictor>(experiment, saved, std::move(input), callbacks);
}

}  // namespace knurl
