// Internal. How many copies of an environment a run holds.
#pragma once

#include <cstddef>

#include "knurl/envs/wrappers/wrappers.hpp"
#include "knurl/runners/task.hpp"

namespace knurl {

struct Copies {
  std::size_t training = 0;
  /// 0 in a task that trains and never evaluates.
  std::size_t evaluation = 0;
  double bytes = 0;
};

// These throw OptionError if the copies are more than the environment allows, or than memory holds.

double bytes_of_copies(std::size_t copies, const EnvSpec& spec, const Wrappers& wrappers);

/// `trial` is the environment that evaluations play.
[[nodiscard]] Copies count_copies(const Experiment& experiment, const EnvSpec& spec, const EnvSpec& trial,
                                  const Wrappers& wrappers, Purpose purpose);

}  // namespace knurl
