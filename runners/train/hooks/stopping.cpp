#include "runners/train/hooks/hooks.hpp"

namespace knurl {
namespace {

class StoppingHook final : public Hook {
 public:
  explicit StoppingHook(TrainingRun& run) : run_(run), options_(run.experiment().train) {}

  /// A larger budget does not undo a goal that was reached.
  void on_start(Training& /*run*/) override { judge(); }

  void on_evaluation(Training& /*run*/, const Metrics& scores) override {
    EvalHistory& history = run_.history;
    history.latest_score = run_.signed_score_of(scores.at(run_.task.plan().best_by));
    if (!run_.is_extra_evaluation) ++history.evaluations_without_gain;
    if (history.latest_score > history.score_to_beat + options_.min_improvement) {
      history.score_to_beat = history.latest_score;
      history.evaluations_without_gain = 0;
    }
    judge();
  }

 private:
  void judge() {
    if (options_.patience && run_.history.evaluations_without_gain >= *options_.patience) run_.stop();
    if (options_.stop_at && run_.history.latest_score >= run_.signed_score_of(*options_.stop_at)) {
      run_.record.end = Status::reached_goal;
    }
  }

  TrainingRun& run_;
  const TrainOptions& options_;
};

}  // namespace

std::unique_ptr<Hook> make_stopping_hook(TrainingRun& run) { return std::make_unique<StoppingHook>(run); }

}  // namespace knurl
