// Internal. Scoring a checkpoint, at the end of training and in `knurl eval`.
#pragma once

#include "knurl/runners/run_folder.hpp"

namespace knurl {

/// On other episodes or rows than those that chose the best checkpoint. It makes a task unless it is given one. Returns
/// nothing if the setting's watcher says to stop first.
[[nodiscard]] std::optional<Evaluation> final_evaluation(const SavedModel& saved, const Experiment& experiment,
                                                         TaskSetting setting, std::unique_ptr<Task> task = {});

}  // namespace knurl
