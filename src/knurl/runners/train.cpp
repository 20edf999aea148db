// The one training loop.
#include <fmt/format.h>

#include <limits>

#include "knurl/core/cadence.hpp"
#include "knurl/envs/driver.hpp"
#include "knurl/nets/backends.hpp"
#include "knurl/nets/describe.hpp"
#include "knurl/runners/final_evaluation.hpp"
#include "knurl/runners/progress.hpp"
#include "knurl/runners/run.hpp"
#include "knurl/runners/run_folder.hpp"

namespace knurl {
namespace {

class Trainer {
 public:
  Trainer(const Experiment& experiment, const TrainRequest& request, Task& task, RunFolder& folder)
      : experiment_(experiment),
        request_(request),
        task_(task),
        folder_(folder),
        progress_(request.verbosity, experiment.train.steps) {}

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
    return Error{fmt::format("at step {}: {}", from + experiment_.env.copies, cause.what())};
  }

  /// The weights are sound, as the agent has seen nothing of the step that failed.
  void save_after(const EnvFailure& failure, std::int64_t from) try {
    folder_.save(Checkpoint::last, task_);
    progress_.note(fmt::format("The environment failed; the weights of step {} are saved", task_.steps()));
  } catch (const std::exception& error) {
    throw failure_after(from, Error(fmt::format("{}\nSaving then failed too: {}", failure.what(), error.what())));
  }

  void introduce() const {
    const TaskPlan& plan = task_.plan();
    progress_.note(
        fmt::format("Training {}, {} parameters, in {}", plan.title, plan.net.parameters(), request_.out.string()));
    progress_.note("Back end: " + choose_backend(experiment_.run).account);
    const AgentOptions& agent = experiment_.agent;
    if (times_due(agent.learn_every_steps, agent.warmup_steps, experiment_.train.steps) == 0) {
      progress_.note(fmt::format(
          "warning: train.steps ({}) ends before the first update, with agent.warmup_steps {} and learn_every_steps {}",
          experiment_.train.steps, agent.warmup_steps, agent.learn_every_steps));
    }
  }

  /// Does what came due after step `from`, and says how the run ends, if it does.
  std::optional<Status> after_step(std::int64_t from) {
    const TrainOptions& train = experiment_.train;
    const std::int64_t step = task_.steps();
    const auto due = [&](std::int64_t period) { return times_due(period, from, step) > 0; };

    std::optional<Status> end;
    const bool finished = step >= train.steps;
    if (finished) {
      end = Status::finished;
      folder_.save(Checkpoint::last, task_);  // First, in case the evaluation fails.
    }

    std::optional<Metrics> evaluation;
    std::optional<double> score;
    if (due(experiment_.eval.every_steps) || (end && experiment_.eval.every_steps > 0)) {
      const Random random = Random(experiment_.seed, "evaluation").branch(static_cast<std::uint64_t>(step));
      evaluation = task_.evaluate(random, request_.should_stop);
    }
    if (evaluation) {
      score = task_.score(*evaluation);
      keep_if_best(*score);
      if (train.stop_at && *score >= *train.stop_at) end = Status::reached_goal;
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

  /// On a tie the later weights win, as they have seen more.
  void keep_if_best(double score) {
    if (score < best_score_) return;
    best_score_ = score;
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
  Progress progress_;
  double best_score_ = -std::numeric_limits<double>::infinity();
  Clock::time_point saved_ = Clock::now();
};

}  // namespace

Result train(const Experiment& experiment, const TrainRequest& request) {
  std::unique_ptr<Task> task = make_task(experiment, Purpose::training, request.should_stop);
  RunFolder folder(request.out, experiment, request.restart);

  const Clock::time_point began = Clock::now();
  const Status status = Trainer(experiment, request, *task, folder).run();
  Result result{.task = "agent",
                .status = status,
                .run_dir = absolute(request.out).lexically_normal(),
                .backend = std::string(name_of(choose_backend(experiment.run).backend)),
                .device = "cpu",
                .steps = task->steps(),
                .updates = task->updates(),
                .parameters = static_cast<std::int64_t>(task->plan().net.parameters()),
                .train_seconds = seconds_between(began, Clock::now())};

  if (status != Status::interrupted) {
    task.reset();  // A simulator may allow only one instance.
    const auto last_word = final_evaluation(request.out, std::nullopt, experiment, request.should_stop);
    if (last_word) result.metrics = last_word->metrics;
    if (!last_word) result.status = Status::interrupted;
  }
  folder.write_result(result);
  return result;
}

}  // namespace knurl
