// Internal. The `exports` of a config.
#pragma once

#include "knurl/nets/plan.hpp"
#include "knurl/runners/checkpoints/saved_model.hpp"
#include "knurl/supervised/recipe.hpp"

namespace knurl {

/// What its ending says, if anything.
[[nodiscard]] std::optional<ExportFormat> format_of(const std::filesystem::path& file);

/// Before training. Throws OptionError for one that could not be written. `run` is empty if it is not known.
void check_exports(const Experiment& experiment, const NetPlan& net, const std::filesystem::path& run);

void write_exports(const Experiment& experiment, const SavedModel& saved, const std::filesystem::path& run,
                   const supervised::Watcher& watcher);

}  // namespace knurl
