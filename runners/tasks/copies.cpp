#include "runners/tasks/copies.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/host.hpp"
#include "envs/remote/limits.hpp"

namespace knurl {
namespace {

/// Enough rows to use the vector units well, unless they are large.
constexpr std::size_t plain_evaluation_copies = 64;
constexpr std::size_t plain_evaluation_bytes = std::size_t{64} << 20;

/// The driver holds three observations of each copy.
std::size_t working_bytes(const EnvSpec& spec, const Wrappers& wrappers) {
  return spec.state_bytes + 3 * (wrappers.observation().bytes() + spec.mask_bytes()) + wrappers.history_bytes();
}

double bytes_of(std::size_t copies, const EnvSpec& spec, const Wrappers& wrappers) {
  return static_cast<double>(copies) * static_cast<double>(working_bytes(spec, wrappers) + spec.observation.bytes());
}

/// `taken` are those of the same environment that training holds. The count, on which scores depend, is the same in
/// one process as in several.
std::size_t evaluation_copies(const Experiment& experiment, const EnvSpec& spec, const Wrappers& wrappers,
                              std::size_t taken) {
  auto copies = static_cast<std::size_t>(experiment.env.copies);
  if (spec.plain_state) {
    copies =
        std::clamp<std::size_t>(plain_evaluation_bytes / working_bytes(spec, wrappers), 1, plain_evaluation_copies);
  }
  if (spec.max_copies > 0) {
    copies = std::min(copies, spec.max_copies > taken ? spec.max_copies - taken : taken);
  }
  if (experiment.eval.copies) copies = static_cast<std::size_t>(*experiment.eval.copies);
  return std::min(copies, static_cast<std::size_t>(experiment.eval.episodes));
}

void check_cap(const Copies& copies, const EnvSpec& spec) {
  if (spec.max_copies == 0 || copies.training + copies.evaluation <= spec.max_copies) return;
  const std::string cap = fmt::format("{} allows {} copies in a process", spec.id, spec.max_copies);
  if (spec.in_other_processes) {
    if ((std::max(copies.training, copies.evaluation) - 1) / spec.max_copies < remote::most_workers) return;
    throw OptionError(copies.training > copies.evaluation ? "env.copies" : "eval.copies",
                      fmt::format("{}, so these would pass the limit of {} processes", cap, remote::most_workers));
  }
  if (copies.training > spec.max_copies) {
    throw OptionError("env.copies", fmt::format("found {}; {}, so set env.isolate to true", copies.training, cap));
  }
  if (copies.training == spec.max_copies) {
    throw OptionError(
        "eval.every_steps",
        cap + ", and training takes them all; set this to 0 to evaluate only afterwards, or env.isolate to true");
  }
  throw OptionError("eval.copies", fmt::format("{}; expected at most {}", cap, spec.max_copies - copies.training));
}

}  // namespace

double bytes_of_copies(std::size_t copies, const EnvSpec& spec, const Wrappers& wrappers) {
  const double bytes = bytes_of(copies, spec, wrappers);
  require_memory("env.copies", "this many copies", bytes);
  check_cap({.training = copies}, spec);
  return bytes;
}

Copies count_copies(const Experiment& experiment, const EnvSpec& spec, const EnvSpec& eval_env,
                    const Wrappers& wrappers, Purpose purpose) {
  Copies copies;
  if (purpose == Purpose::training) copies.training = static_cast<std::size_t>(experiment.env.copies);
  copies.bytes = bytes_of_copies(copies.training, spec, wrappers);
  if (purpose == Purpose::training && experiment.eval.every_steps == 0) return copies;

  const std::size_t taken = spec.id == eval_env.id ? copies.training : 0;
  copies.evaluation = evaluation_copies(experiment, eval_env, wrappers, taken);
  check_cap({.training = spec.in_other_processes ? 0 : taken, .evaluation = copies.evaluation}, eval_env);
  copies.bytes += bytes_of(copies.evaluation, eval_env, wrappers);
  require_memory("eval.copies", fmt::format("evaluation on {} copies", copies.evaluation), copies.bytes);
  return copies;
}

}  // namespace knurl
