// The `exploration` section of a config.
#pragma once

#include <cstdint>
#include <variant>

#include "knurl/core/schedule.hpp"

namespace knurl {

/// A random legal action with chance `epsilon`, otherwise the best.
struct EpsilonGreedy {
  Schedule epsilon = LinearDecay{.start = 1, .end = 0.05, .steps = 10'000};
  bool operator==(const EpsilonGreedy&) const = default;
};

/// Always the best action.
struct Greedy {
  bool operator==(const Greedy&) const = default;
};

/// Each legal action with a chance in proportion to exp(value / temperature).
struct Boltzmann {
  Schedule temperature = 1.0;
  bool operator==(const Boltzmann&) const = default;
};

/// As EpsilonGreedy, but it holds the random action for `n` steps, with a chance in proportion to `n^-exponent`.
struct EzGreedy {
  Schedule epsilon = LinearDecay{.start = 1, .end = 0.01, .steps = 10'000};
  double exponent = 2;
  std::int64_t max_steps = 10'000;
  bool operator==(const EzGreedy&) const = default;
};

/// Draws from the policy's own distribution.
struct SampleActions {
  /// Of each draw for a Box with the draw before it.
  double correlation = 0;
  bool operator==(const SampleActions&) const = default;
};

/// Adds independent noise to the best action. A deviation of 1 is half of the action's range.
struct GaussianActionNoise {
  Schedule deviation = 0.1;
  bool operator==(const GaussianActionNoise&) const = default;
};

/// Adds noise that drifts, and loses a share `theta` of itself in each step.
struct OrnsteinUhlenbeckNoise {
  Schedule deviation = 0.3;
  double theta = 0.15;
  bool operator==(const OrnsteinUhlenbeckNoise&) const = default;
};

using ExplorationOptions = std::variant<EpsilonGreedy, Greedy, Boltzmann, EzGreedy, SampleActions, GaussianActionNoise,
                                        OrnsteinUhlenbeckNoise>;

}  // namespace knurl
