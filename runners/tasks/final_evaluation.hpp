// Scoring a checkpoint, at the end of training and in `knurl eval`.
#pragma once

#include "runners/store/checkpoints/saved_model.hpp"
#include "runners/tasks/task.hpp"

namespace knurl {

/// On other episodes or rows than those that chose the best checkpoint. It makes a task unless it is given one. Returns
/// nothing if the setting's callbacks say to stop first.
[[nodiscard]] std::optional<Evaluation> final_evaluation(const SavedModel& saved, const Experiment& experiment,
                                                         TaskSetting setting, std::unique_ptr<Task> task = {},
                                                         const EvalRequest& request = {});

/// `evaluate`, or nothing if `should_stop` says so first.
[[nodiscard]] std::optional<Evaluation> evaluate_run(const std::filesystem::path& run, const EvalRequest& request,
                                                     const std::function<bool()>& should_stop);

}  // namespace knurl
