#include "knurl/runners/hooks/hooks.hpp"

namespace knurl {
namespace {

class StoppingHook final : public Hook {
 public:
  explicit StoppingHook(TrainingRun& run) : run_(run), options_(run.experiment().train) {}

  /// A larger budget does not undo a goal that was reached.
  void on_start(Training& /*run*/) override { judge(); }

  void on_evaluation(Training& /*run*/, const Metrics& scores) override {
    Standing& standing = run_.standing;
    standing.latest_merit = run_.merit_of(scores.at(run_.task.plan().best_by));
    if (!run_.is_extra_evaluation) ++standing.evaluations_in_vain;
    if (standing.latest_merit > standing.merit_to_beat + options_.min_improvement) {
      standing.merit_to_beat = standing.latest_merit;
      standing.evaluations_in_vain = 0;
    }
    judge();
  }

 private:
  void judge() {
    if (options_.patience && run_.standing.evaluations_in_vain >= *options_.patience) run_.stop();
    if (options_.stop_at && run_.standing.latest_merit >= run_.merit_of(*options_.stop_at)) {
      run_.record.end = Status::reached_goal;
    }
  }

  TrainingRun& run_;
  const TrainOptions& options_;
};

}  // namespace

std::unique_ptr<Hook> make_stopping_hook(TrainingRun& run) { return std::make_unique<StoppingHook>(run); }

}  // namespace knurl
