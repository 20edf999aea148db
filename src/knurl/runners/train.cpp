// The one training loop.
#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "knurl/core/cadence.hpp"
#include "knurl/envs/driver.hpp"
#include "knurl/nets/describe.hpp"
#include "knurl/runners/describe.hpp"
#include "knurl/runners/final_evaluation.hpp"
#include "knurl/runners/progress.hpp"
#include "knurl/runners/run.hpp"
#include "knurl/runners/run_folder.hpp"
#include "knurl/supervised/describe.hpp"

namespace knurl {
namespace {

constexpr double worst = -std::numeric_limits<double>::infinity();

class Trainer {
 public:
  Trainer(const Experiment& experiment, const TrainRequest& request, Task& task, RunFolder& folder)
      : experiment_(experiment),
        request_(request),
        task_(task),
        folder_(folder),
        plan_(task.plan()),
        progress_(request.verbosity, plan_.steps, experiment.task == TaskType::agent ? "return" : "loss") {}

  Status run() {
    introduce();
    std::optional<Status> end;
    while (!end) {
      const std::int64_t from = task_.steps();
      try {
        task_.advance();
        end = after_step(from);
      } catch (const EnvFailure& error) {
        save_after(error, from);
        // Stopping cuts off a call that hangs, and a scheduler signals the workers together with the trainer.
        if (!request_.should_stop()) throw failure_after(from, error);
        progress_.note(failure_after(from, error).what());
        end = Status::interrupted;
      } catch (const std::exception& error) {
        throw failure_after(from, error);
      }
    }
    return *end;
  }

 private:
  [[nodiscard]] Error failure_after(std::int64_t from, const std::exception& cause) const {
    return Error{fmt::format("at step {}: {}", from + plan_.stride, cause.what())};
  }

  /// The weights are sound, as the agent has seen nothing of the step that failed.
  void save_after(const EnvFailure& failure, std::int64_t from) try {
    folder_.save(Checkpoint::last, task_);
    progress_.note(fmt::format("The environment failed; the weights of step {} are saved", task_.steps()));
  } catch (const std::exception& error) {
    throw failure_after(from, Error(fmt::format("{}\nSaving then failed too: {}", failure.what(), error.what())));
  }

  void introduce() const {
    progress_.note(
        fmt::format("Training {}, {} parameters, in {}", plan_.title, plan_.net.parameters(), request_.out.string()));
    progress_.note("Back end: " + plan_.backend.account);
    for (const std::string& note : plan_.notes) progress_.note(note);
  }

  /// Does what came due after step `from`, and says how the run ends, if it does.
  std::optional<Status> after_step(std::int64_t from) {
    const TrainOptions& train = experiment_.train;
    const std::int64_t step = task_.steps();
    const auto due = [&](std::int64_t period) { return times_due(period, from, step) > 0; };

    std::optional<Status> end;
    const bool finished = step >= plan_.steps;
    if (finished) {
      end = Status::finished;
      folder_.save(Checkpoint::last, task_);  // First, in case the evaluation fails.
    }

    std::optional<Metrics> evaluation;
    std::optional<double> score;
    if (due(plan_.evaluate_every) || (end && plan_.evaluate_every > 0)) {
      const Random random = Random(experiment_.seed, "evaluation").branch(static_cast<std::uint64_t>(step));
      evaluation = task_.evaluate(random, request_.should_stop);
    }
    if (evaluation) {
      score = evaluation->at(plan_.best_by);
      keep_if_best(merit_of(*score));
      if (!end && train.patience && evaluations_in_vain_ >= *train.patience) end = Status::stopped_early;
      if (train.stop_at && merit_of(*score) >= merit_of(*train.stop_at)) end = Status::reached_goal;
    }
    if (request_.should_stop()) end = Status::interrupted;

    if (end || evaluation || due(train.summary_every_steps)) summarise(evaluation.value_or(Metrics()), score);

    const Clock::time_point now = Clock::now();
    const bool stale =
        train.checkpoint_every_seconds > 0 && seconds_between(saved_, now) >= train.checkpoint_every_seconds;
    if (!finished && (end || stale || due(train.checkpoint_every_steps))) {
      folder_.save(Checkpoint::last, task_);
      saved_ = now;
    }
    progress_.stepped(step, now);
    return end;
  }

  /// Higher is better. A metric that is not defined is the worst.
  [[nodiscard]] double merit_of(double score) const {
    return std::isnan(score) ? worst : plan_.lower_is_better ? -score : score;
  }

  /// On a tie the later weights win, as they have seen more.
  void keep_if_best(double merit) {
    ++evaluations_in_vain_;
    if (merit > merit_to_beat_ + experiment_.train.min_improvement) {
      merit_to_beat_ = merit;
      evaluations_in_vain_ = 0;
    }
    if (merit < best_merit_) return;
    best_merit_ = merit;
    folder_.save(Checkpoint::best, task_);
  }

  void summarise(const Metrics& evaluation, std::optional<double> score) {
    Metrics metrics = task_.take_metrics();
    for (const auto& [name, value] : evaluation) metrics["eval/" + name] = value;
    folder_.append_metrics(task_.steps(), metrics);
    progress_.summarised(task_.steps(), metrics, score);
  }

  const Experiment& experiment_;
  const TrainRequest& request_;
  Task& task_;
  RunFolder& folder_;
  const TaskPlan& plan_;
  Progress progress_;
  double best_merit_ = worst;
  double merit_to_beat_ = worst;
  std::int64_t evaluations_in_vain_ = 0;
  Clock::time_point saved_ = Clock::now();
};

}  // namespace

Result train(const Experiment& given, const TrainRequest& request) {
  const Experiment experiment = with_defaults(given);
  const TaskSetting setting{make_watcher(request.verbosity, request.should_stop)};
  std::unique_ptr<Task> task = make_task(experiment, Purpose::training, setting);
  RunFolder folder(request.out, experiment, request.restart);

  const Clock::time_point began = Clock::now();
  const Status status = Trainer(experiment, request, *task, folder).run();
  Result result{.task = std::string(name_of(experiment.task)),
                .status = status,
                .run_dir = absolute(request.out).lexically_normal(),
                .backend = std::string(name_of(task->plan().backend.backend)),
                .device = "cpu",
                .steps = task->steps(),
                .updates = task->updates(),
                .parameters = static_cast<std::int64_t>(task->plan().net.parameters()),
                .train_seconds = seconds_between(began, Clock::now())};

  if (status != Status::interrupted) {
    // A simulator may allow only one instance, but data need not be read again.
    if (experiment.task == TaskType::agent) task.reset();
    const auto last_word =
        final_evaluation(SavedModel(request.out, std::nullopt), experiment, setting, std::move(task));
    if (last_word) std::tie(result.metrics, result.supervised) = std::tie(last_word->metrics, last_word->supervised);
    if (!last_word) result.status = Status::interrupted;
  }
  folder.write_result(result);
  return result;
}

}  // namespace knurl
