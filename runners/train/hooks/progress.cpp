#include <fmt/format.h>

#include "runners/train/hooks/hooks.hpp"

namespace knurl {
namespace {

class ProgressHook final : public Hook {
 public:
  explicit ProgressHook(TrainingRun& run) : run_(run), plan_(run.task.plan()) {}

  void on_start(Training& /*run*/) override {
    Progress& progress = run_.progress;
    progress.note(
        fmt::format("Training {}, {} parameters, in {}", plan_.title, plan_.net.parameters(), run_.folder().string()));
    progress.note("Back end: " + plan_.backend.account);
    if (run_.team.size() > 1) progress.note(fmt::format("On each of {} ranks", run_.team.size()));
    for (const std::string& note : plan_.notes) progress.note(note);
    if (const std::optional<Status> end = run_.record.end; end && run_.step() > 0) {
      const char* key = end == Status::finished       ? "raise its budget"
                        : end == Status::reached_goal ? "change train.stop_at"
                                                      : "change train.patience";
      progress.note(fmt::format("It has already ended. To go on, {}; to train it again, add --restart", key));
    }
    progress.begin(run_.step());
  }

  void on_summary(Training& /*run*/, Metrics& metrics) override {
    const auto score = metrics.find("eval/" + plan_.best_by);
    run_.progress.summarised(run_.step(), metrics,
                             score == metrics.end() ? std::nullopt : std::optional(score->second));
  }

  void on_step_end(Training& /*run*/) override { run_.progress.stepped(run_.step(), Clock::now()); }
  void on_end(Training& /*run*/, Status /*status*/) override { run_.progress.end_line(); }

 private:
  TrainingRun& run_;
  const TaskPlan& plan_;
};

}  // namespace

std::unique_ptr<Hook> make_progress_hook(TrainingRun& run) { return std::make_unique<ProgressHook>(run); }

}  // namespace knurl
