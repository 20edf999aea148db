// The description of a whole config.
#pragma once

#include "core/option.hpp"
#include "knurl/runners/experiment.hpp"

namespace knurl {

/// Of `eval.opponent`.
inline constexpr std::string_view search_prefix = "search:";

[[nodiscard]] Section describe(Experiment& experiment);
[[nodiscard]] Section describe(ExportOptions& options);
[[nodiscard]] Choice describe(ExportFormat& format);
[[nodiscard]] std::string_view name_of(ExportFormat format);

/// For a run with no evaluations. Throws OptionError, naming the `cause`, if `train` would stop on one.
void require_no_goal(const TrainOptions& train, const std::string& cause);

/// `env`, with the changes in `eval.env`.
[[nodiscard]] EnvOptions evaluation_env(const Experiment& experiment);

/// Throws OptionError for the first value that is not allowed.
void validate(Experiment experiment);

}  // namespace knurl
