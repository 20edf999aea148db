// Internal. The description of a whole config.
#pragma once

#include "knurl/core/option.hpp"
#include "knurl/runners/experiment.hpp"

namespace knurl {

[[nodiscard]] Section describe(Experiment& experiment);

/// `env`, with the changes in `eval.env`.
[[nodiscard]] EnvOptions evaluation_env(const Experiment& experiment);

/// Throws OptionError for the first value that is not allowed.
void validate(Experiment experiment);

}  // namespace knurl
