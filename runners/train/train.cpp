// The one training loop.
#include <fmt/format.h>

#include <atomic>

#include "envs/driver.hpp"
#include "nets/describe.hpp"
#include "runners/config/defaults.hpp"
#include "runners/config/describe.hpp"
#include "runners/export/export.hpp"
#include "runners/store/mirror.hpp"
#include "runners/store/run_folder.hpp"
#include "runners/tasks/final_evaluation.hpp"
#include "runners/train/hooks/hooks.hpp"
#include "runners/train/ranks/ranks.hpp"
#include "runners/train/resume/resumption.hpp"
#include "supervised/describe.hpp"

namespace knurl {
namespace {

using Hooks = std::vector<std::shared_ptr<Hook>>;

class Loop {
 public:
  Loop(TrainingRun& run, const Hooks& hooks) : run_(run), hooks_(hooks), plan_(run.task.plan()) {}

  Status run() {
    end_at_budget();
    call(&Hook::on_start);
    // A resumed run may have been stopped in the middle of a step's evaluation.
    bool goes_on = attempt(run_.step(), [&] { return settle(); });
    while (goes_on && !run_.record.end) {
      goes_on = attempt(run_.step() + plan_.stride, [&] {
        run_.task.advance();
        end_at_budget();
        call(&Hook::on_step);
        return settle() && !run_.is_asked_to_stop();
      });
    }
    // A hook may have stopped it too late for the evaluation that ends a run.
    goes_on = goes_on && attempt(run_.step(), [&] { return settle(); });
    const Status status = goes_on ? *run_.record.end : Status::interrupted;
    call(&Hook::on_end, status);
    return status;
  }

 private:
  void call(auto event, auto&&... arguments) {
    for (const auto& hook : hooks_) std::invoke(event, *hook, run_, arguments...);
  }

  void end_at_budget() {
    if (!run_.record.end && run_.step() >= plan_.steps) run_.record.end = Status::finished;
  }

  /// Does what has come due and is not yet done. Returns false if it was stopped first.
  bool settle() {
    const std::int64_t step = run_.step();
    const bool ends = run_.record.end.has_value();
    Metrics scores;
    const bool is_due = ends || run_.is_due(plan_.evaluate_every);
    run_.is_extra_evaluation = std::exchange(run_.wants_evaluation, false) && !is_due;
    if (plan_.evaluate_every > 0 && step != run_.evaluated && (is_due || run_.is_extra_evaluation)) {
      const std::optional<Metrics> held_out = run_.evaluate(step);
      const std::optional<Metrics> seen = held_out ? run_.task.sample_training(run_.should_stop) : std::nullopt;
      if (!seen) return false;
      run_.evaluated = step;
      call(&Hook::on_evaluation, *held_out);
      for (const auto& [name, value] : *held_out) scores["eval/" + name] = value;
      for (const auto& [name, value] : *seen) scores["train/" + name] = value;
    }
    if (step != run_.summarised &&
        (ends || !scores.empty() || run_.is_due(run_.experiment().train.summary_every_steps))) {
      scores.merge(run_.task.take_metrics());
      call(&Hook::on_summary, scores);
      run_.summarised = step;
    }
    if (step != run_.settled) call(&Hook::on_step_end);
    run_.settled = step;
    return true;
  }

  /// Returns `work()`, or false if stopping made it fail.
  bool attempt(std::int64_t step, const auto& work) {
    const auto failure = [&](std::string_view cause) { return Error{fmt::format("at step {}: {}", step, cause)}; };
    try {
      return work();
    } catch (const std::exception& error) {
      const bool is_environments = dynamic_cast<const EnvFailure*>(&error) != nullptr;
      // The other ranks are elsewhere, and saving needs them.
      if (run_.team.size() > 1) throw failure(error.what());
      // The agent has seen nothing of a step that failed, and training that has ended is not to be lost.
      if (!is_environments && !run_.record.end) throw failure(error.what());
      try {
        run_.save_last();
      } catch (const std::exception& second) {
        throw failure(fmt::format("{}\nSaving then failed too: {}", error.what(), second.what()));
      }
      if (!is_environments) throw failure(error.what());
      run_.progress.note(fmt::format("The environment failed; the weights of step {} are saved", run_.step()));
      // Stopping cuts off a call that hangs, and a scheduler signals the workers together with the trainer.
      if (!run_.should_stop()) throw failure(error.what());
      run_.progress.note(failure(error.what()).what());
      return false;
    }
  }

  TrainingRun& run_;
  const Hooks& hooks_;
  const TaskPlan& plan_;
};

/// A program's come first, so that what they add is logged and saved.
Hooks hooks_of(TrainingRun& run, Hooks hooks) {
  std::erase(hooks, nullptr);
  for (const auto make : {make_stopping_hook, make_steering_hook, make_checkpoint_hook}) hooks.push_back(make(run));
  if (!run.team.leads()) return hooks;
  for (const auto make : {make_metrics_hook, make_tensorboard_hook, make_progress_hook}) hooks.push_back(make(run));
  return hooks;
}

Result result_of(const TrainingRun& run, Status status) {
  const TaskPlan& plan = run.task.plan();
  return {.task = std::string(name_of(run.experiment().task)),
          .status = status,
          .run_dir = absolute(run.folder()).lexically_normal(),
          .backend = std::string(name_of(plan.backend.backend)),
          .device = plan.backend.gpu != nullptr ? fmt::format("cuda:{}", plan.backend.gpu->index()) : "cpu",
          .steps = run.step(),
          .updates = run.updates(),
          .parameters = static_cast<std::int64_t>(plan.net.parameters()),
          .train_seconds = run.seconds(),
          .best_by = plan.best_by,
          .lower_is_better = plan.lower_is_better};
}

/// The run's config keeps its 0 threads, which suits any machine.
std::unique_ptr<Task> make_task_with_own_threads(const TaskMaker& make, Experiment& experiment,
                                                 const TaskSetting& setting) {
  const auto threads = experiment.run.threads;
  if (setting.team->size() == 1 || threads != 0) return make(experiment, setting);
  experiment.run.threads = static_cast<std::int64_t>(cores_of_rank(*setting.team));
  std::unique_ptr<Task> task = make(experiment, setting);
  experiment.run.threads = threads;
  return task;
}

/// Also keeps the leader from changing the folder while others read it.
void require_same_step(const TrainingRun& run) {
  const std::vector<std::string> steps = run.team.gather(std::to_string(run.step()));
  if (std::ranges::count(steps, steps.front()) == std::ssize(steps)) return;
  throw InputError(run.folder().string() + ": the ranks read different checkpoints; they need one file system");
}

/// Scores the best checkpoint, and writes the exports.
void finish_run(TrainingRun& run, std::unique_ptr<Task> task, const TaskSetting& setting, const Hooks& hooks,
                Result& result) {
  const Experiment& experiment = run.experiment();
  // A simulator may allow only one instance, but data need not be read again.
  if (experiment.task == TaskType::agent) task.reset();
  if (!run.team.leads()) {
    if (task && run.record.best_step) task->set_weights(run.best_weights);
    if (task) std::ignore = task->final_evaluation(run.should_stop);
    return;
  }
  const SavedModel saved(run.folder(), std::nullopt);
  const auto evaluation = final_evaluation(saved, experiment, setting, std::move(task));
  if (!evaluation) return void(result.status = Status::interrupted);
  std::tie(result.metrics, result.supervised, result.scored_on) =
      std::tie(evaluation->metrics, evaluation->supervised, evaluation->scored_on);
  write_exports(experiment, saved, run.folder(), setting.callbacks);
  for (const auto& hook : hooks) hook->on_final_evaluation(result);
}

/// `mirror` is the leader's, or null.
Result train_in_folder(Experiment experiment, const TrainRequest& request, const Team& team, const TaskMaker& make,
                       Mirror* mirror) {
  std::vector<std::string> defaults = defaulted_keys(experiment);
  std::optional<RunWriter> folder;
  if (team.leads()) folder.emplace(request.out);
  std::optional<Resumption> earlier;
  if (team.any(folder && folder->holds_a_run() && !request.restart)) earlier.emplace(request.out, experiment);

  std::vector<std::string> warnings;
  if (earlier && !earlier->damage().empty()) warnings.push_back(earlier->damage());
  const TaskSetting setting{make_callbacks(request.verbosity, request.should_stop, &warnings)};
  TaskSetting for_training = setting;
  for_training.team = &team;
  // Once they train, a rank that gave up reading or stepping on its own would leave the others waiting.
  const auto may_give_up = std::make_shared<std::atomic<bool>>(true);
  for_training.callbacks.should_stop = [may_give_up, &request] { return *may_give_up && request.should_stop(); };
  if (earlier) earlier->prepare(for_training);
  if (folder && !for_training.resumes) folder->protect(experiment.net);
  std::unique_ptr<Task> task = make_task_with_own_threads(make, experiment, for_training);
  if (folder) check_exports(experiment, task->plan().net, request.out);

  *may_give_up = team.size() == 1;
  TrainingRun run(experiment, request, *task, for_training, folder ? &*folder : nullptr);
  for (const std::string& key : task->plan().defaults) {
    if (std::ranges::count(defaults, key) == 0) defaults.push_back(key);
  }
  run.provenance.defaults = defaults;
  run.provenance.folder = place_of(request.out);
  // Weights that were loaded or cloned are the first that may be best.
  const bool has_learned = !experiment.net.init_from.empty() || !experiment.agent.demonstrations.empty();
  if (!for_training.resumes && has_learned && task->plan().evaluate_every > 0) {
    run.wants_evaluation = true;
    run.evaluated = run.summarised = -1;
  }
  if (earlier) earlier->restore(run);
  require_same_step(run);
  if (mirror != nullptr) mirror->claim(request.restart);
  if (folder) folder->begin(experiment, !earlier, request.config);
  if (folder && earlier) earlier->rewind(run);
  if (mirror != nullptr) mirror->start(!earlier);
  earlier.reset();
  const Hooks hooks = hooks_of(run, request.hooks);
  Result result = result_of(run, Loop(run, hooks).run());

  if (result.status != Status::interrupted) finish_run(run, std::move(task), setting, hooks, result);
  result.warnings = warnings;
  if (folder) folder->write_result(result);
  if (mirror != nullptr) mirror->finish();
  return result;
}

}  // namespace

Result train(const Experiment& experiment, const TrainRequest& request) {
  return train(experiment, request, Team::alone());
}

Result train(const Experiment& given, const TrainRequest& request, const Team& team, const TaskMaker& make) {
  Experiment experiment = with_defaults(given);
  validate(experiment);
  if (experiment.run.mirror.empty() || !team.leads()) return train_in_folder(experiment, request, team, make, nullptr);
  if (mode_for(experiment) != for_anyone) {
    throw OptionError("run.mirror",
                      "a setting holds a password or a key, which others could read in the store; use env.secrets");
  }
  Mirror mirror(experiment.run.mirror, request.out, make_callbacks(request.verbosity).warn);
  TrainRequest until_superseded = request;
  until_superseded.should_stop = [&] { return request.should_stop() || mirror.is_superseded(); };
  const bool is_download = !request.restart && mirror.restore(request.should_stop);
  try {
    return train_in_folder(experiment, until_superseded, team, make, &mirror);
  } catch (const InputError&) {
    // It may be another config's run, which would then be in this one's way.
    if (is_download && !mirror.has_claimed()) RunWriter(request.out).reset();
    throw;
  }
}

}  // namespace knurl
