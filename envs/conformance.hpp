// `knurl env check`: what Knurl relies on in any environment.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "knurl/envs/options.hpp"

namespace knurl {

struct Check {
  enum class Status : std::uint8_t { passed, failed, skipped };

  std::string name;
  /// What holds if it passes.
  std::string claim;
  /// What to do if it fails.
  std::string fix;
  Status status = Status::skipped;
  /// What was found, or why it was skipped.
  std::string detail = "an earlier check failed";
};

struct Conformance {
  std::string id;
  /// Empty if the spaces are unknown.
  std::string signature;
  /// The steps in each trial.
  std::size_t steps = 0;
  std::vector<Check> checks;
};

/// Plays at random, with no wrappers. A plugin runs in a child process, so that its crash is a finding. Throws
/// OptionError if `options` lead to no environment.
[[nodiscard]] Conformance check_env(const EnvOptions& options, std::int64_t seed, std::optional<std::size_t> steps);

}  // namespace knurl
