// How many copies of an environment a run holds.
#pragma once

#include <cstddef>

#include "envs/wrappers/wrappers.hpp"
#include "runners/tasks/task.hpp"

namespace knurl {

enum class Purpose : std::uint8_t { training, evaluation };

struct Copies {
  std::size_t training = 0;
  /// 0 in a task that trains and never evaluates.
  std::size_t evaluation = 0;
  double bytes = 0;
};

// These throw OptionError if the copies are more than the environment allows, or than memory holds.

double bytes_of_copies(std::size_t copies, const EnvSpec& spec, const Wrappers& wrappers);

/// `eval_env` is the environment that evaluations play.
[[nodiscard]] Copies count_copies(const Experiment& experiment, const EnvSpec& spec, const EnvSpec& eval_env,
                                  const Wrappers& wrappers, Purpose purpose);

}  // namespace knurl
