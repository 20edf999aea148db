#include "knurl/runners/copies.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "knurl/core/host.hpp"
#include "knurl/envs/driver.hpp"

namespace knurl {
namespace {

/// Enough rows to use the vector units well, unless they are large.
constexpr std::size_t plain_evaluation_copies = 64;
constexpr std::size_t plain_evaluation_bytes = std::size_t{64} << 20;

std::size_t evaluation_copies(const Experiment& experiment, const EnvSpec& spec, std::size_t training) {
  auto copies = static_cast<std::size_t>(experiment.env.copies);
  if (spec.plain_state) {
    copies =
        std::clamp<std::size_t>(plain_evaluation_bytes / EnvDriver::bytes_per_copy(spec), 1, plain_evaluation_copies);
  }
  if (spec.max_copies > training) copies = std::min(copies, spec.max_copies - training);
  if (experiment.eval.copies) copies = static_cast<std::size_t>(*experiment.eval.copies);
  return std::min(copies, static_cast<std::size_t>(experiment.eval.episodes));
}

void check_cap(const Copies& copies, const EnvSpec& spec) {
  if (spec.max_copies == 0 || copies.training + copies.evaluation <= spec.max_copies) return;
  const std::string cap = fmt::format("{} allows {} copies in a process", spec.id, spec.max_copies);
  if (copies.training > spec.max_copies) {
    throw OptionError("env.copies", fmt::format("found {}; {}", copies.training, cap));
  }
  if (copies.training == spec.max_copies) {
    throw OptionError("eval.every_steps",
                      cap + ", and training takes them all; set this to 0 to evaluate only afterwards");
  }
  throw OptionError("eval.copies", fmt::format("{}; expected at most {}", cap, spec.max_copies - copies.training));
}

}  // namespace

Copies count_copies(const Experiment& experiment, const EnvSpec& spec, Purpose purpose) {
  Copies copies;
  if (purpose == Purpose::training) copies.training = static_cast<std::size_t>(experiment.env.copies);
  if (purpose == Purpose::evaluation || experiment.eval.every_steps > 0) {
    copies.evaluation = evaluation_copies(experiment, spec, copies.training);
  }
  check_cap(copies, spec);

  const auto each = static_cast<double>(EnvDriver::bytes_per_copy(spec));
  copies.bytes = each * static_cast<double>(copies.training + copies.evaluation);
  require_memory("env.copies", "this many copies", each * static_cast<double>(copies.training));
  require_memory("eval.copies", fmt::format("evaluation on {} copies", copies.evaluation), copies.bytes);
  return copies;
}

}  // namespace knurl
