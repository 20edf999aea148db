#include "runners/train/watch.hpp"

#include <fmt/format.h>

#include <thread>

#include "runners/store/checkpoints/checkpoint_folder.hpp"
#include "runners/store/run_folder.hpp"
#include "runners/store/run_lock.hpp"
#include "runners/tasks/final_evaluation.hpp"
#include "runners/tasks/progress.hpp"

namespace knurl {
namespace {

// For a trainer that was started at the same time. A new one reads its data before it makes its folder.
constexpr double starting_seconds = 10;
constexpr double resuming_seconds = 1;

void pause() { std::this_thread::sleep_for(std::chrono::milliseconds(50)); }

void await_start(const std::filesystem::path& run, const LoadCallbacks& callbacks) {
  const bool is_new = !exists(metrics_file(run));
  if (is_new) callbacks.note(fmt::format("Waiting for {} to start", run.string()));
  const Clock::time_point began = Clock::now();
  for (; seconds_between(began, Clock::now()) < (is_new ? starting_seconds : resuming_seconds); pause()) {
    if (callbacks.should_stop() || (is_new ? exists(metrics_file(run)) : is_being_trained(run))) return;
  }
  std::ignore = config_of_run(run);
}

}  // namespace

void watch(const std::filesystem::path& run, EvalRequest request, const std::function<bool()>& should_stop,
           const std::function<void(const Evaluation&)>& report) {
  request.checkpoint = request.checkpoint.value_or(Checkpoint::last);
  const LoadCallbacks callbacks = make_callbacks(request.verbosity, should_stop);
  const CheckpointFolder folder(run, *request.checkpoint);
  await_start(run, callbacks);

  std::optional<std::filesystem::file_time_type> seen;
  std::optional<std::int64_t> scored_step;
  for (bool is_training = true; is_training && !should_stop(); pause()) {
    // First, so that a checkpoint that is written just before the end is not missed.
    is_training = is_being_trained(run);
    const auto written = folder.time();
    if (written == seen || (is_training && !folder.is_filled())) continue;
    seen = written;
    const std::optional<Evaluation> evaluation = evaluate_run(run, request, should_stop);
    if (evaluation && std::exchange(scored_step, evaluation->step) != evaluation->step) report(*evaluation);
  }
  if (!should_stop() && !exists(result_file(run))) callbacks.note("The trainer ended before the run did");
}

}  // namespace knurl
