// The `exports` of a config.
#pragma once

#include "nets/plan.hpp"
#include "runners/store/checkpoints/saved_model.hpp"
#include "supervised/recipe.hpp"

namespace knurl {

/// What its ending says, if anything.
[[nodiscard]] std::optional<ExportFormat> format_of(const std::filesystem::path& file);

/// Before training. Throws OptionError for one that could not be written. `run` is empty if it is not known.
void check_exports(const Experiment& experiment, const NetPlan& net, const std::filesystem::path& run);

/// Throws InputError, and leaves no file, if the format cannot hold the model or another's file is in the way.
void write_export(const ExportOptions& options, const Experiment& experiment, const SavedModel& saved);

void write_exports(const Experiment& experiment, const SavedModel& saved, const std::filesystem::path& run,
                   const LoadCallbacks& callbacks);

}  // namespace knurl
