#include "knurl/runners/training_run.hpp"

#include <cmath>

#include "knurl/core/cadence.hpp"
#include "knurl/core/files.hpp"
#include "knurl/runners/checkpoints/manifest.hpp"
#include "knurl/runners/run_folder.hpp"

namespace knurl {

namespace fs = std::filesystem;

TrainingRun::TrainingRun(const Experiment& experiment, const TrainRequest& request, Task& trained)
    : task(trained),
      should_stop(request.should_stop),
      progress(request.verbosity, task.plan().steps, experiment.task == TaskType::agent ? "return" : "loss"),
      experiment_(experiment),
      folder_(request.out) {}

bool TrainingRun::is_due(std::int64_t period) const { return times_due(period, settled, step()) > 0; }

std::optional<Metrics> TrainingRun::evaluate(std::int64_t at) {
  return task.evaluate(Random(experiment_.seed, "evaluation").branch(static_cast<std::uint64_t>(at)), should_stop);
}

double TrainingRun::merit_of(double score) const {
  return std::isnan(score) ? Standing::worst : task.plan().lower_is_better ? -score : score;
}

double TrainingRun::seconds() const { return seconds_between(began_, Clock::now()); }

void TrainingRun::save_best() const {
  Slot(folder_, Checkpoint::best).replace([&](const fs::path& into) {
    Manifest manifest{into, record.best_step.value(), task.plan().signature};
    manifest.add(model_name, {best_weights, task.plan().encoding});
    manifest.write();
  });
}

void TrainingRun::save_last() {
  wants_checkpoint = false;
  if (saved_ == place()) return;
  const TaskPlan& plan = task.plan();
  const ModelFile model{task.weights(), plan.encoding};
  // The logs must reach as far as the checkpoint says.
  for (const fs::path& log : {metrics_file(folder_), events_file(folder_, record.events.file)}) {
    if (exists(log)) sync_to_disk(log);
  }

  Record next = record;
  std::tie(next.hashes, next.backend) = std::tie(plan.hashes, plan.backend.account);
  next.config = to_yaml(experiment_);
  next.milliseconds = std::llround(seconds() * 1000);
  next.replay.clear();
  const SegmentFolder segments(folder_);
  ModelFile state;
  persist(Archive::saving_to(state.arrays, [&](const std::string& name, const Ring& ring) {
    std::ranges::move(segments.save(name, ring, record.replay), std::back_inserter(next.replay));
  }));
  Slot(folder_, Checkpoint::last).replace([&](const fs::path& into) {
    Manifest manifest{into, step(), plan.signature, json_of(next)};
    manifest.add(model_name, model);
    manifest.add(state_name, state);
    // `best` may move on before the next save, and resuming must then put it back.
    if (record.best_step.value_or(step()) != step()) manifest.add(best_name, {best_weights});
    manifest.write();
  });

  Segments needed = std::exchange(record, next).replay;
  std::ranges::copy(record.replay, std::back_inserter(needed));
  segments.keep_only(needed);
  saved_ = place();
}

void TrainingRun::restore(const NamedArrays& state) {
  persist(Archive::restoring_from(state, [&](const std::string& name, const Ring& ring) {
    SegmentFolder(folder_).restore(name, ring, record.replay);
  }));
  saved_ = place();
  began_ = Clock::now() - std::chrono::milliseconds(record.milliseconds);
}

void TrainingRun::persist(const Archive& archive) {
  task.persist(archive);
  const Archive loop = archive.part("loop");
  loop.number("settled", settled);
  loop.number("evaluated", evaluated);
  loop.number("summarised", summarised);
  loop.number("best_merit", standing.best_merit);
  loop.number("latest_merit", standing.latest_merit);
  loop.number("merit_to_beat", standing.merit_to_beat);
  loop.number("evaluations_in_vain", standing.evaluations_in_vain);
  archive.part("memo").numbers(memo_);
}

}  // namespace knurl
