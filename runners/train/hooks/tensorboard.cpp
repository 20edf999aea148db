#include <algorithm>
#include <cmath>

#include "core/cadence.hpp"
#include "runners/config/describe.hpp"
#include "runners/config/secrets.hpp"
#include "runners/config/write.hpp"
#include "runners/store/tensorboard/event_file.hpp"
#include "runners/train/hooks/hooks.hpp"
#include "supervised/readers/picture.hpp"

namespace knurl {
namespace {

using tensorboard::Event;

constexpr std::size_t bins = 30;
constexpr std::int64_t usual_histograms = 20;

void add_histograms(const std::string& group, const NamedArrays& arrays, Event& event) {
  for (const auto& [name, array] : arrays) {
    if (array.view().type() != DType::float32 || array.view().size() == 0) continue;
    const std::span<const float> values = array.view().as<float>();
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) continue;
    const auto [least, most] = std::ranges::minmax(values);
    tensorboard::Histogram histogram{least, most, 0, 0, std::vector<double>(least < most ? bins : 1)};
    const double scale = least < most ? bins / (histogram.most - least) : 0;
    for (const double value : values) {
      histogram.sum += value;
      histogram.sum_of_squares += value * value;
      ++histogram.counts[std::min(static_cast<std::size_t>((value - least) * scale), bins - 1)];
    }
    event.histograms[as_utf8(group + name)] = std::move(histogram);
  }
}

Settings hyperparameters_of(const Experiment& experiment) {
  Settings settings;
  for (const auto& [key, json] : config::leaves_of(config::without_secrets(config::to_json(experiment)))) {
    settings[as_utf8(key)] = json.is_string()    ? Setting(as_utf8(json))
                             : json.is_boolean() ? Setting(json.get<bool>())
                                                 : Setting(json.get<double>());
  }
  return settings;
}

/// A tag that is not UTF-8, as a plugin's may be, would make its whole event unreadable.
class TensorBoardHook final : public Hook {
 public:
  explicit TensorBoardHook(TrainingRun& run) : run_(run), options_(run.experiment().train) {}

  void on_start(Training& /*run*/) override {
    const bool is_first = run_.record.events.file == 0;
    const std::int64_t number = tensorboard::cut_back(run_.folder(), run_.record.events);
    if (!options_.tensorboard) return;
    if (!tensorboard::can_write_events()) {
      return run_.progress.note("Knurl was built without protobuf, so it writes no events for TensorBoard");
    }
    file_.emplace(run_.folder(), number, is_first ? 0 : run_.summarised + 1);
    if (is_first) {
      Event event;
      event.hyperparameters = hyperparameters_of(run_.experiment());
      file_->write(event);
    }
    run_.record.events = file_->mark();
    first_update_ = run_.updates();
    timed_step_ = run_.step();
  }

  void on_summary(Training& /*run*/, Metrics& metrics) override {
    if (!file_) return;
    Event event{.step = run_.step()};
    for (const auto& [name, value] : metrics) event.scalars[as_utf8(name)] = value;
    const Clock::time_point now = Clock::now();
    const auto steps = static_cast<double>(event.step - std::exchange(timed_step_, event.step));
    event.scalars["steps_per_second"] = steps / seconds_between(std::exchange(timed_, now), now);

    const std::int64_t period = options_.histogram_every_steps.value_or((run_.budget() - 1) / usual_histograms + 1);
    if (period > 0 && (run_.record.end || times_due(period, run_.summarised, event.step) > 0)) add_details(event);
    file_->write(event);
    run_.record.events = file_->mark();
  }

  /// The run's mark stays before these, as a run that goes on has another final evaluation.
  void on_final_evaluation(const Result& result) override {
    Event event{.step = result.steps};
    for (const auto& [name, value] : result.metrics) event.scalars[as_utf8("final/" + name)] = value;
    if (file_) file_->write(event);
  }

 private:
  void add_details(Event& event) {
    add_histograms("weights/", run_.weights(), event);
    // Gradients are not saved.
    if (run_.updates() > first_update_) add_histograms("gradients/", run_.task.gradients(), event);
    for (const auto& [name, grid] : run_.task.pictures()) {
      event.images[name] = {grid.height(), grid.width(), supervised::encode_png(grid.pixels(), grid.width())};
    }
  }

  TrainingRun& run_;
  const TrainOptions& options_;
  std::optional<tensorboard::EventFile> file_;
  std::int64_t first_update_ = 0;
  std::int64_t timed_step_ = 0;
  Clock::time_point timed_ = Clock::now();
};

}  // namespace

std::unique_ptr<Hook> make_tensorboard_hook(TrainingRun& run) { return std::make_unique<TensorBoardHook>(run); }

}  // namespace knurl
