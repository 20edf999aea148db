#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "runners/store/checkpoints/saved_model.hpp"
#include "runners/store/saved_config.hpp"
#include "runners/tasks/supervised_pictures.hpp"
#include "runners/tasks/tasks.hpp"
#include "supervised/describe.hpp"
#include "supervised/samples.hpp"
#include "tools/show/show.hpp"

namespace knurl::show {
namespace {

using supervised::Field;
using supervised::Head;
using Values = std::span<const double>;

constexpr std::size_t shown_rows = 16;
constexpr std::size_t most_columns = 24;
constexpr std::size_t most_numbers = 6;
constexpr std::size_t most_classes = 30;
constexpr std::size_t scored_rows = 2000;

std::string text_of(Values values) {
  return fmt::format("{:.5g}{}", fmt::join(values.first(std::min(values.size(), most_numbers)), ", "),
                     values.size() > most_numbers ? ", ..." : "");
}

/// In the data's own words and units.
std::string cell_of(const Field& field, std::vector<double> values) {
  if (field.kind != Field::Kind::category) {
    field.restore(values.data());
    return text_of(values);
  }
  const std::size_t place = supervised::largest_of(values);
  if (values[place] <= 0) return "(unknown)";
  return field.vocabulary.values().at(field.ids ? static_cast<std::size_t>(values[0]) - 1 : place);
}

/// Of a window, the last step's.
std::vector<std::string> cells_of(std::span<const Field> features, const auto& row) {
  std::vector<std::string> cells;
  auto next = row.end() - static_cast<std::ptrdiff_t>(expanded_size(features));
  for (const Field& field : features.first(std::min(features.size(), most_columns))) {
    const auto first = std::exchange(next, next + static_cast<std::ptrdiff_t>(field.expanded_size()));
    if (!ImageGrid::is_picture(field.shape)) cells.push_back(cell_of(field, {first, next}));
  }
  return cells;
}

std::string answer_text(const Head& head, Values answer, std::span<const Field> features) {
  const Values own = answer.first(head.names.size());
  if (head.kind == Head::Kind::classes) return head.names[supervised::largest_of(own)];
  if (head.kind == Head::Kind::values) return text_of(own);
  if (head.kind == Head::Kind::reconstruction) return fmt::to_string(fmt::join(cells_of(features, own), ", "));
  std::vector<std::string> flags;
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (own[i] > 0.5) flags.push_back(head.names[i]);
  }
  return fmt::to_string(fmt::join(flags, ", "));
}

Json rows_of(supervised::Learner& learner, DataSplit split) {
  const Head& head = learner.design().head;
  const std::span<const Field> features = learner.encoding().features();
  const Answers answers = answers_for(learner, spread_examples(learner, split, shown_rows, scored_rows));
  Json rows = Json::array();
  for (std::size_t row = 0; row < answers.batch.rows(); ++row) {
    Json& json = rows.emplace_back(Json{{"cells", cells_of(features, answers.batch.inputs_of(row))},
                                        {"truth", answer_text(head, answers.truths[row], features)},
                                        {"answer", answer_text(head, answers.found[row], features)},
                                        {"pictures", Json::array()}});
    if (head.kind == Head::Kind::classes) {
      json["chance"] = std::ranges::max(Values(answers.found[row]).first(head.names.size()));
    }
    if (head.has_classes()) json["right"] = json["truth"] == json["answer"];
    if (head.has_box) json["boxes"] = {Values(answers.truths[row]).last(4), Values(answers.found[row]).last(4)};
    for (const ImageGrid& grid : pictures_of_row(learner, answers, row)) {
      json["pictures"].push_back(data_url(grid.pixels(), grid.width()));
    }
  }
  return rows;
}

}  // namespace

Json batch_json(const std::filesystem::path& run, const EvalRequest& request) {
  Json json;
  use_saved_config(run, request.overrides, request.extensions, [&](Experiment experiment) {
    const SavedModel saved(run, request.checkpoint);
    const DataSplit split = request.split.value_or(DataSplit::validation);
    const supervised::Encoding encoding = saved.encoding();
    experiment.run.threads = 1;  // The trainer may have the other cores.
    experiment.metrics.clear();
    supervised::Learner learner(supervised_recipe(experiment), {}, encoding, false);
    if (!learner.feed().has(split)) throw InputError(fmt::format("the run has no {} split", name_of(split)));
    learner.start(Team::alone());
    saved.give_weights(supervised_signature(experiment.task, learner.design().spec.net),
                       [&](const NamedArrays& weights) { learner.estimator().set_weights(weights); });

    std::vector<std::string> columns;
    for (const Field& field : encoding.features().first(std::min(encoding.features().size(), most_columns))) {
      if (!ImageGrid::is_picture(field.shape)) columns.push_back(field.name);
    }
    json = {{"checkpoint", name_of(saved.checkpoint)},
            {"step", saved.step},
            {"columns", columns},
            {"rows", rows_of(learner, split)}};
    const Head& head = learner.design().head;
    if (!head.has_classes() || head.names.size() > most_classes) return;
    learner.add_metric({{MetricOptions::Type::confusion_matrix}, "confusion_matrix", false});
    const auto batches = static_cast<std::int64_t>(scored_rows / learner.design().spec.batch_size + 1);
    const supervised::Scores scores = learner.score(split, {.batches = batches}, [] { return false; }).value();
    const std::vector<std::string> outcomes{"true negative", "false positive", "false negative", "true positive"};
    json["confusion"] = {{"labels", head.names},
                         {"columns", head.kind == Head::Kind::flags ? outcomes : head.names},
                         {"counts", scores.confusion},
                         {"rows", scores.numbers.at("rows")}};
  });
  return json;
}

}  // namespace knurl::show
