// Internal. How many copies of an environment a run holds.
#pragma once

#include <cstddef>

#include "knurl/envs/env.hpp"
#include "knurl/runners/task.hpp"

namespace knurl {

struct Copies {
  std::size_t training = 0;
  /// 0 in a task that trains and never evaluates.
  std::size_t evaluation = 0;
  double bytes = 0;
};

/// Throws OptionError if they are more than the environment allows, or than memory holds.
[[nodiscard]] Copies count_copies(const Experiment& experiment, const EnvSpec& spec, Purpose purpose);

}  // namespace knurl
