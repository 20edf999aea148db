// Going on with the run that a folder holds.
#pragma once

#include "runners/store/changes.hpp"
#include "runners/store/checkpoints/manifest.hpp"
#include "runners/store/checkpoints/saved_model.hpp"
#include "runners/train/training_run.hpp"

namespace knurl {

class Resumption {
 public:
  /// Reads and checks all of the newest checkpoint, if there is one. Throws InputError if the run cannot go on.
  /// `experiment` gets the defaults that the run was made with.
  Resumption(const std::filesystem::path& run, Experiment& experiment);

  /// Empty, or why the newest checkpoint was passed over.
  [[nodiscard]] const std::string& damage() const { return damage_; }

  /// So that the task is made as it was the first time.
  void prepare(TaskSetting& setting) const;
  /// Writes nothing. Throws InputError if the task is not the one that was saved.
  void restore(TrainingRun& run);
  /// Puts the checkpoints back as they were when that one was saved.
  void rewind(TrainingRun& run) const;

 private:
  void read(const Manifest& manifest);
  void refuse_other_code(const TaskPlan& plan) const;
  void report_changes(TrainingRun& run);
  /// Returns its signed score.
  [[nodiscard]] double score_best_again(TrainingRun& run) const;

  std::filesystem::path run_;
  std::optional<Manifest> manifest_;
  TrainingState record_;
  std::optional<SavedModel> saved_;
  std::optional<Provenance> provenance_;
  std::string damage_;
  NamedArrays state_;
  NamedArrays best_weights_;
  Changes changes_;
};

}  // namespace knurl
