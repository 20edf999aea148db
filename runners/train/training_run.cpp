#include "runners/train/training_run.hpp"

#include <cmath>

#include "core/cadence.hpp"
#include "core/files.hpp"
#include "runners/store/checkpoints/manifest.hpp"
#include "runners/store/run_folder.hpp"

namespace knurl {

namespace fs = std::filesystem;

TrainingRun::TrainingRun(const Experiment& experiment, const TrainRequest& request, Task& trained,
                         const TaskSetting& setting, RunWriter* writer)
    : task(trained),
      team(*setting.team),
      should_stop(request.should_stop),
      warn(setting.callbacks.warn),
      progress(request.verbosity, task.plan().steps, experiment.task == TaskType::agent ? "return" : "loss"),
      provenance{.config = to_yaml(experiment), .sources = task.plan().sources, .env = task.plan().env},
      experiment_(experiment),
      request_(request),
      writer_(writer) {}

bool TrainingRun::is_due(std::int64_t period) const { return times_due(period, settled, step()) > 0; }

std::optional<Metrics> TrainingRun::evaluate(std::int64_t at) {
  return task.evaluate(Random(experiment_.seed, "evaluation").branch(static_cast<std::uint64_t>(at)), should_stop);
}

double TrainingRun::signed_score_of(double score) const {
  return std::isnan(score) ? EvalHistory::worst : task.plan().lower_is_better ? -score : score;
}

double TrainingRun::seconds() const { return seconds_between(began_, Clock::now()); }

void TrainingRun::add_model(Manifest& manifest, const NamedArrays& weights) const {
  manifest.made_from = json_of(provenance);
  manifest.add(model_name, {weights, task.plan().encoding});
  if (!task.plan().rows.arrays.empty()) manifest.add(rows_name, task.plan().rows);
}

void TrainingRun::save_best() const {
  if (!team.leads()) return;
  CheckpointFolder(folder(), Checkpoint::best).replace([&](const fs::path& into) {
    Manifest manifest{into, record.best_step.value(), task.plan().signature};
    add_model(manifest, best_weights);
    manifest.write(mode_for(experiment_));
  });
}

void TrainingRun::save_last() {
  wants_checkpoint = false;
  if (saved_ == place()) return;
  TrainingState next = record;
  next.replay.clear();
  const ModelFile state = collect_state(next.replay);
  std::tie(next.hashes, next.backend) = std::tie(task.plan().hashes, task.plan().backend.account);
  next.milliseconds = std::llround(seconds() * 1000);
  next.ranks = saved_ranks();
  if (team.leads()) write_last(state, next);
  record = std::move(next);
  saved_ = place();
}

/// A rank sends each new segment, with its name where a model's encoding would be; and then its state, with them all.
ModelFile TrainingRun::collect_state(Segments& replay) {
  if (team.rank() >= saved_ranks()) return {};
  const SegmentFolder segments(folder());
  const auto send = [&](const NamedArrays& arrays, const ParsedJson& label) {
    team.send_to_leader(to_safetensors({arrays, label.dump()}));
  };
  const auto write = [&](const Segment& segment, const ModelFile& rows) {
    team.leads() ? segments.write(segment, rows) : send(rows.arrays, segment);
  };
  ModelFile state;
  persist(Archive::saving_to(state.arrays, [&](const std::string& name, const Ring& ring) {
    std::ranges::move(segments_of(name, ring, record.replay, write), std::back_inserter(replay));
  }));
  if (!team.leads()) {
    send(state.arrays, replay);
    return {};
  }
  for (std::size_t rank = 1; rank < saved_ranks();) {
    ModelFile sent = from_safetensors(team.receive_from(rank));
    const auto label = ParsedJson::parse(std::exchange(sent.encoding, ""));
    if (label.is_object()) {
      segments.write(label, sent);
    } else {
      state.arrays.merge(sent.arrays);
      replay.insert(replay.end(), label.begin(), label.end());
      ++rank;
    }
  }
  segments.sync();
  return state;
}

void TrainingRun::write_last(const ModelFile& state, const TrainingState& next) {
  const NamedArrays weights = task.weights();
  // The logs must reach as far as the checkpoint says.
  for (const fs::path& log : {metrics_file(folder()), events_file(folder(), record.events.file)}) {
    if (exists(log)) sync_to_disk(log);
  }
  CheckpointFolder(folder(), Checkpoint::last).replace([&](const fs::path& into) {
    Manifest manifest{into, step(), task.plan().signature, json_of(next)};
    add_model(manifest, weights);
    manifest.add(state_name, state);
    // `best` may move on before the next save, and resuming must then put it back.
    if (record.best_step.value_or(step()) != step()) manifest.add(best_name, {best_weights});
    manifest.write(mode_for(experiment_));
  });
  Segments needed = record.replay;
  std::ranges::copy(next.replay, std::back_inserter(needed));
  SegmentFolder(folder()).keep_only(needed);
}

void TrainingRun::restore(const NamedArrays& state) {
  persist(Archive::restoring_from(state, [&](const std::string& name, const Ring& ring) {
    SegmentFolder(folder()).restore(name, ring, record.replay);
  }));
  saved_ = place();
  began_ = Clock::now() - std::chrono::milliseconds(record.milliseconds);
}

void TrainingRun::persist(const Archive& archive) {
  task.persist(team.leads() || saved_ranks() == 1 ? archive : archive.part("rank_" + std::to_string(team.rank())));
  const Archive loop = archive.part("loop");
  loop.number("settled", settled);
  loop.number("evaluated", evaluated);
  loop.number("summarised", summarised);
  loop.number("best_merit", history.best_score);
  loop.number("latest_merit", history.latest_score);
  loop.number("merit_to_beat", history.score_to_beat);
  loop.number("evaluations_in_vain", history.evaluations_without_gain);
  archive.part("memo").numbers(memo_);
}

}  // namespace knurl
