#include "runners/train/hooks/hooks.hpp"

namespace knurl {
namespace {

class CheckpointHook final : public Hook {
 public:
  explicit CheckpointHook(TrainingRun& run) : run_(run), options_(run.experiment().train) {}

  /// On a tie the later weights win, as they have seen more.
  void on_evaluation(Training& /*run*/, const Metrics& scores) override {
    const double signed_score = run_.signed_score_of(scores.at(run_.task.plan().best_by));
    if (signed_score < run_.history.best_score) return;
    run_.best_weights = run_.weights();
    run_.history.best_score = signed_score;
    run_.record.best_step = run_.step();
    run_.save_best();
  }

  void on_step_end(Training& /*run*/) override {
    const double period = options_.checkpoint_every_seconds;
    const bool is_stale = period > 0 && run_.team.any(seconds_between(saved_, Clock::now()) >= period);
    if (run_.record.end || !(is_stale || run_.wants_checkpoint || run_.is_due(options_.checkpoint_every_steps))) return;
    run_.settled = run_.step();  // No hook that changes the run comes after this one.
    run_.save_last();
    saved_ = Clock::now();
  }

  void on_end(Training& /*run*/, Status /*status*/) override { run_.save_last(); }

 private:
  TrainingRun& run_;
  const TrainOptions& options_;
  Clock::time_point saved_ = Clock::now();
};

}  // namespace

std::unique_ptr<Hook> make_checkpoint_hook(TrainingRun& run) { return std::make_unique<CheckpointHook>(run); }

}  // namespace knurl
