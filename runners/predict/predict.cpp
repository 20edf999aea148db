#include "runners/predict/predict.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/option.hpp"
#include "runners/predict/predictor.hpp"
#include "runners/store/saved_config.hpp"
#include "runners/tasks/evaluator.hpp"
#include "runners/tasks/progress.hpp"
#include "supervised/learner.hpp"
#include "supervised/readers/paths.hpp"

namespace knurl {
namespace {

struct Selection {
  struct Place {
    /// Among the carried columns; or else among the predictor's columns, followed by the net's outputs.
    std::size_t index;
    bool is_carried = false;
  };

  std::vector<std::string> names;
  std::vector<Place> places;
};

void select_named(const std::string& name, Predictor& predictor, Selection& selection) {
  const std::vector<OutputColumn>& columns = predictor.columns;
  const std::size_t before = selection.places.size();
  std::vector<std::string> known{columns.front().name};
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (std::ranges::count(known, columns[i].group) == 0) known.push_back(columns[i].group);
    // Regressed numbers are both the prediction and the values.
    const bool is_regressed = columns[i].name.starts_with("prediction_") && name == "values" &&
                              std::ranges::count(columns, "values", &OutputColumn::group) == 0;
    if (columns[i].name != name && columns[i].group != (name == "probabilities" ? "values" : name) && !is_regressed) {
      continue;
    }
    selection.names.push_back(columns[i].name);
    selection.places.push_back({i});
  }
  if (selection.places.size() > before) return;

  NetPlan& net = predictor.spec.net;
  const std::vector<std::string> layers = net.names();
  if (std::ranges::count(layers, name) == 0) {
    known.insert(known.end(), layers.begin(), layers.end());
    selection.names.push_back(name);
    return selection.places.push_back({predictor.carried.add(name, known), true});
  }
  const std::size_t offset = columns.size() + net.add_output(name, "");
  for (std::size_t i = 0; i < net.named(name, "").outputs(); ++i) {
    selection.names.push_back(fmt::format("{}_{}", name, i));
    selection.places.push_back({offset + i});
  }
}

Selection select(const std::vector<std::string>& wanted, Predictor& predictor) {
  Selection selection;
  for (const std::string& name : wanted) select_named(name, predictor, selection);
  for (std::size_t i = 0; wanted.empty() && i < predictor.columns.size(); ++i) {
    selection.names.push_back(predictor.columns[i].name);
    selection.places.push_back({i});
  }
  return selection;
}

void run_all(Predictor& predictor, Estimator& estimator, const Selection& selection, const PredictionSink& sink) {
  const NetPlan& net = estimator.spec().net;
  const std::size_t width = net.outputs();
  std::vector<float> outputs;
  std::vector<Setting> answers;
  std::vector<Setting> values(selection.places.size());
  // Before the header, so that an input with the wrong columns writes nothing.
  ArrayView inputs = predictor.read();
  sink.columns(selection.names);
  for (; inputs.size() > 0; inputs = predictor.read()) {
    const std::size_t rows = inputs.size() / net.inputs();
    outputs.resize(rows * width);
    predictor.run(estimator, inputs, outputs);
    supervised::check_outputs(outputs);
    for (std::size_t row = 0; row < rows; ++row) {
      const std::span<const float> own = std::span(outputs).subspan(row * width, width);
      answers.clear();
      predictor.answer(row, own, answers);
      for (std::size_t i = 0; i < values.size(); ++i) {
        const auto [place, is_carried] = selection.places[i];
        values[i] = is_carried                 ? predictor.carried.at(row, place)
                    : !predictor.is_ready(row) ? Setting("")
                    : place < answers.size()   ? answers[place]
                                               : double{own[place - answers.size()]};
      }
      sink.row(values);
    }
    predictor.carried.clear_rows();
  }
}

}  // namespace

void predict_into(const std::filesystem::path& run, const PredictRequest& request, const PredictionSink& sink) {
  use_saved_config(run, request.overrides, request.extensions, [&](const Experiment& experiment) {
    const SavedModel saved = model_of_team(SavedModel(run, request.checkpoint), experiment);
    if (sink.check) sink.check(experiment);
    Shards input(1, {"the rows", {}, request.rows});
    if (!request.rows) input = supervised::find_shards({request.input.string()});
    const LoadCallbacks callbacks = make_callbacks(request.verbosity);
    const bool is_agent = experiment.task == TaskType::agent;
    if (request.sample && !is_agent) throw InputError("only an agent's actions can be sampled; leave --sample out");
    const auto predictor = is_agent ? make_agent_predictor(experiment, saved, input, callbacks, request.sample)
                                    : make_supervised_predictor(experiment, saved, input, callbacks);
    const Selection selection = select(request.outputs, *predictor);

    EstimatorSpec spec = predictor->spec;
    spec.optimizer.reset();
    const auto estimator = make_estimator(is_agent ? for_acting(experiment.run, spec) : experiment.run, spec);
    saved.give_weights(predictor->signature, [&](const NamedArrays& weights) {
      estimator->set_weights(predictor->keep_statistics(weights));
    });
    run_all(*predictor, *estimator, selection, sink);
  });
}

Predictions predict(const std::filesystem::path& run, const PredictRequest& request) {
  Predictions all;
  predict_into(
      run, request,
      {[&](const auto& columns) { all.columns = columns; }, [&](const auto& row) { all.rows.push_back(row); }});
  return all;
}

}  // namespace knurl
