// Internal. Scoring a checkpoint, at the end of training and in `knurl eval`.
#pragma once

#include "knurl/runners/run.hpp"

namespace knurl {

/// Its episodes are not those that chose the best checkpoint. Returns nothing if `should_stop` says so first.
[[nodiscard]] std::optional<Evaluation> final_evaluation(const std::filesystem::path& run,
                                                         std::optional<Checkpoint> checkpoint,
                                                         const Experiment& experiment,
                                                         const std::function<bool()>& should_stop);

}  // namespace knurl
