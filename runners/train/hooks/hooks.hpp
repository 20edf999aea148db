// Knurl's own hooks.
#pragma once

#include <memory>

#include "runners/train/training_run.hpp"

namespace knurl {

/// `train.stop_at` and `train.patience`.
[[nodiscard]] std::unique_ptr<Hook> make_stopping_hook(TrainingRun& run);
/// What the board asks for, and the edits that it has made.
[[nodiscard]] std::unique_ptr<Hook> make_steering_hook(TrainingRun& run);
/// `best` and `last`.
[[nodiscard]] std::unique_ptr<Hook> make_checkpoint_hook(TrainingRun& run);
/// metrics.jsonl.
[[nodiscard]] std::unique_ptr<Hook> make_metrics_hook(TrainingRun& run);
[[nodiscard]] std::unique_ptr<Hook> make_tensorboard_hook(TrainingRun& run);
[[nodiscard]] std::unique_ptr<Hook> make_progress_hook(TrainingRun& run);

}  // namespace knurl
