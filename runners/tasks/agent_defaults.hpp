// The defaults that follow from an environment's spaces and the budget. benchmarks/defaults.py measures them.
#pragma once

#include "envs/env.hpp"
#include "knurl/runners/experiment.hpp"

namespace knurl {

/// Returns what it chose and why, in lines for the log.
[[nodiscard]] std::vector<std::string> choose_agent_defaults(Experiment& experiment, const EnvSpec& spec);

}  // namespace knurl
