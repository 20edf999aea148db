// A run in progress: all that the loop and Knurl's own hooks share, and how it is saved.
#pragma once

#include <limits>
#include <optional>

#include "knurl/runners/hook.hpp"
#include "runners/store/checkpoints/training_state.hpp"
#include "runners/store/run_writer.hpp"
#include "runners/tasks/progress.hpp"
#include "runners/tasks/task.hpp"

namespace knurl {

/// How the evaluations have gone. Each score has the sign that makes higher better.
struct EvalHistory {
  static constexpr double worst = -std::numeric_limits<double>::infinity();

  double best_score = worst;
  double latest_score = worst;
  double score_to_beat = worst;
  std::int64_t evaluations_without_gain = 0;
};

class TrainingRun final : public Training {
 public:
  /// Only the leader has a `writer`.
  TrainingRun(const Experiment& experiment, const TrainRequest& request, Task& trained, const TaskSetting& setting,
              RunWriter* writer);

  [[nodiscard]] const Experiment& experiment() const override { return experiment_; }
  [[nodiscard]] const std::filesystem::path& folder() const override {
    return writer_ != nullptr ? writer_->path() : request_.out;
  }
  [[nodiscard]] std::int64_t step() const override { return task.steps(); }
  [[nodiscard]] std::int64_t updates() const override { return task.updates(); }
  [[nodiscard]] std::int64_t budget() const override { return task.plan().steps; }
  [[nodiscard]] bool is_due(std::int64_t period) const override;
  [[nodiscard]] NamedArrays weights() override { return task.weights(); }
  [[nodiscard]] Metrics& memo() override { return memo_; }
  void request_checkpoint() override { wants_checkpoint = true; }
  void stop() override { record.end = record.end.value_or(Status::stopped_early); }

  /// Between steps, and the same on every rank.
  [[nodiscard]] bool is_asked_to_stop() const { return team.any(wants_stop || request_.should_stop()); }
  /// How many ranks have a state of their own to save.
  [[nodiscard]] std::size_t saved_ranks() const { return task.plan().has_state_by_rank ? team.size() : 1; }

  /// Of the task's weights, on what would be played or read at step `at`.
  [[nodiscard]] std::optional<Metrics> evaluate(std::int64_t at);
  /// A metric that is not defined is the worst.
  [[nodiscard]] double signed_score_of(double score) const;
  /// Of training, those before any resume included.
  [[nodiscard]] double seconds() const;

  /// Leaves a pause out of those.
  void exclude_pause(Clock::duration pause) { began_ += pause; }

  /// Writes `best_weights` and the record's `best_step`.
  void save_best() const;
  /// Writes nothing if the run has not moved since it last did.
  void save_last();
  /// From the `record`, and the arrays that were saved with it.
  void restore(const NamedArrays& state);

  Task& task;
  const Team& team;
  /// This rank's own.
  const std::function<bool()>& should_stop;
  const std::function<void(const std::string&)>& warn;
  Progress progress;
  Provenance provenance;
  TrainingState record;
  EvalHistory history;
  NamedArrays best_weights;
  /// The last steps whose hooks were all called, that was evaluated, and that was logged. A signal can come between.
  std::int64_t settled = 0;
  std::int64_t evaluated = 0;
  std::int64_t summarised = 0;
  bool wants_checkpoint = false;
  bool wants_evaluation = false;
  bool wants_stop = false;
  /// It was asked for, and so tries nobody's patience.
  bool is_extra_evaluation = false;
  /// Of settings, on resuming: "KEY: OLD -> NEW".
  std::vector<std::string> changes;

 private:
  using Place = std::tuple<std::int64_t, std::int64_t, std::int64_t, std::optional<Status>>;

  [[nodiscard]] Place place() const { return {step(), settled, evaluated, record.end}; }
  void persist(const Archive& archive);
  /// Returns every rank's arrays, and lists the replay's files, which it has written. The leader alone gets either.
  [[nodiscard]] ModelFile collect_state(Segments& replay);
  void add_model(Manifest& manifest, const NamedArrays& weights) const;
  void write_last(const ModelFile& state, const TrainingState& next);

  const Experiment& experiment_;
  const TrainRequest& request_;
  RunWriter* writer_;
  Metrics memo_;
  std::optional<Place> saved_;
  Clock::time_point began_ = Clock::now();
};

}  // namespace knurl
