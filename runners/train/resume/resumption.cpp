#include "runners/train/resume/resumption.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include "runners/config/config.hpp"
#include "runners/config/defaults.hpp"
#include "runners/config/parse.hpp"
#include "runners/store/run_folder.hpp"

namespace knurl {
namespace {

/// One that cannot be read is put out of the way, so that it does not take the place of a sound previous one.
bool is_on_disk(const CheckpointFolder& best, const TrainingRun& run) try {
  const Manifest manifest = Manifest::read(best.current());
  return manifest.read_arrays(model_name).arrays == run.best_weights && manifest.step == run.record.best_step;
} catch (const InputError& error) {
  std::cerr << fmt::format("warning: {}\nUsing the last checkpoint's copy of it\n", error.what());
  best.step_back();
  return false;
}

}  // namespace

Resumption::Resumption(const std::filesystem::path& run, Experiment& experiment) : run_(run) {
  const CheckpointFolder last(run, Checkpoint::last);
  try {
    if (last.is_filled()) damage_ = read_newest(last, [&](const Manifest& manifest) { read(manifest); });
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}\nSo {} cannot resume; add --restart to replace it, or choose another --out",
                                 error.what(), run.string()));
  }
  provenance_ = saved_ ? saved_->provenance : Provenance::of(run);
  if (!provenance_) provenance_ = {.config = to_yaml(Config(written_tree(run), {}).experiment())};
  experiment = provenance_->keep_defaults(experiment, run);
  changes_ = compare_settings(provenance_->experiment_at(run), experiment, run);
}

/// The same file may have been mended, and a moved one has the same hash. One that is neither is another environment.
void Resumption::refuse_other_code(const TaskPlan& plan) const {
  for (const std::string& key : provenance_->changed_among(plan.sources)) {
    if (!key.starts_with("env.") || std::ranges::count(changes_.moves, key) == 0) continue;
    throw InputError(
        fmt::format("{} was trained on another {}, in another place and with another hash; add --restart to replace "
                    "it, or choose another --out",
                    run_.string(), key));
  }
}

void Resumption::read(const Manifest& manifest) {
  if (manifest.training.is_null()) {
    throw InputError(manifest.folder.string() +
                     ": it holds weights alone, which net.init_from can start a new run from");
  }
  record_ = naming_file(manifest.folder / manifest_name, [&] { return training_state_from(manifest.training); });
  saved_.emplace(manifest);
  state_ = manifest.read_arrays(state_name).arrays;
  best_weights_ =
      manifest.checksums.contains(best_name) ? manifest.read_arrays(best_name).arrays : saved_->model.arrays;
  SegmentFolder(run_).check(record_.replay);
  manifest_ = manifest;
}

void Resumption::prepare(TaskSetting& setting) const {
  setting.resumes = manifest_.has_value();
  if (saved_ && !saved_->model.encoding.empty()) setting.encoding = saved_->encoding();
}

void Resumption::restore(TrainingRun& run) {
  refuse_other_code(run.task.plan());
  // A run's own config names every setting, but those that it left to Knurl are still so.
  for (const std::string& key : provenance_->defaults.value_or(std::vector<std::string>())) {
    const bool has_changed =
        std::ranges::any_of(changes_.lines, [&](const std::string& line) { return line.starts_with(key); });
    if (!has_changed && std::ranges::count(*run.provenance.defaults, key) == 0) run.provenance.defaults->push_back(key);
  }
  if (!manifest_) {
    run.progress.note(fmt::format("{} has no last checkpoint, so it starts again from step 0", run_.string()));
    return report_changes(run);
  }
  const TaskPlan& plan = run.task.plan();
  if (plan.signature != manifest_->signature) {
    throw InputError(fmt::format("{} was trained on {}, and this has {}; add --restart, or choose another --out",
                                 run_.string(), manifest_->signature, plan.signature));
  }
  if (record_.ranks != run.saved_ranks()) {
    throw InputError(fmt::format("{} has the replays of {} ranks, and this is {}; use as many, or add --restart",
                                 run_.string(), record_.ranks, run.saved_ranks()));
  }
  if (changes_.may_lower_budget && manifest_->step >= run.budget() + plan.stride) {
    throw InputError(
        fmt::format("{} has trained {} steps, past this budget of {}; add --restart, or choose another --out",
                    run_.string(), manifest_->step, run.budget()));
  }
  run.progress.note(fmt::format("Resuming {} from step {}", run_.string(), manifest_->step));
  report_changes(run);

  const bool keeps_best = record_.best_step && plan.evaluate_every > 0;
  // Before the state is restored, as it changes the task's weights.
  const double signed_score = keeps_best && changes_.affect_scores ? score_best_again(run) : EvalHistory::worst;
  run.record = record_;
  naming_file(manifest_->folder / state_name, [&] { run.restore(std::exchange(state_, {})); });
  const bool has_new_scale = keeps_best && changes_.affect_scores && signed_score != run.history.best_score;
  if (has_new_scale) {
    run.progress.note(fmt::format("Earlier scores no longer compare; scored again, the best checkpoint's {} is {:.6g}",
                                  plan.best_by, run.signed_score_of(signed_score)));
  }
  if (has_new_scale || !keeps_best) {
    run.history = {.best_score = signed_score, .latest_score = signed_score, .score_to_beat = signed_score};
  }
  if (keeps_best) run.best_weights = std::move(best_weights_);
  if (!keeps_best) run.record.best_step.reset();
  if (changes_.affect_end || has_new_scale || (record_.end == Status::finished && run.step() < run.budget())) {
    run.record.end.reset();
  }
  if (run.record.end || run.step() >= run.budget()) refuse_idle_changes(changes_, run_);
}

void Resumption::report_changes(TrainingRun& run) {
  run.changes = changes_.lines;
  for (const std::string& line : changes_.lines) run.progress.note("Changed " + line);
  if (!manifest_) return;
  const TaskPlan& plan = run.task.plan();
  for (const auto& [key, hash] : plan.hashes) {
    const auto before = record_.hashes.find(key);
    if (before == record_.hashes.end() || before->second == hash) continue;
    run.warn(fmt::format("{} has changed since the checkpoint: its hash was {}, and is {}", key, before->second, hash));
    changes_.affect_scores |= key != "agent.demonstrations" && key != "data.train" && key != "data.test";
  }
  const auto without_reason = [](const std::string& account) { return account.substr(0, account.find(';')); };
  if (without_reason(record_.backend) != without_reason(plan.backend.account)) {
    run.progress.note(fmt::format("It was trained on {}, so its weights may round otherwise than an unbroken run's",
                                  without_reason(record_.backend)));
  }
}

double Resumption::score_best_again(TrainingRun& run) const {
  run.task.set_weights(best_weights_);
  const std::optional<Metrics> scores = run.evaluate(*record_.best_step);
  if (!scores) throw Error("stopped while scoring the best checkpoint");
  return run.signed_score_of(scores->at(run.task.plan().best_by));
}

void Resumption::rewind(TrainingRun& run) const {
  const CheckpointFolder last(run_, Checkpoint::last);
  if (manifest_ && manifest_->folder != last.current()) last.step_back();
  const CheckpointFolder best(run_, Checkpoint::best);
  if (run.record.best_step) {
    if (!is_on_disk(best, run)) run.save_best();
  } else if (best.is_filled()) {
    best.set_aside();
    run.progress.note(fmt::format("Its best checkpoint is kept as {}.unused", best.current().string()));
  }
}

}  // namespace knurl
