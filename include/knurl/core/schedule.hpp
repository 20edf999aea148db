// Values that change with the step: exploration rates and learning rates.
#pragma once

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

namespace knurl {

/// A straight line from `start` to `end`, reached at `steps` and then held.
struct LinearDecay {
  double start = 1;
  double end = 0;
  std::int64_t steps = 0;
  std::optional<double> epochs{};
  bool operator==(const LinearDecay&) const = default;
};

/// `start * rate^(step / steps)`, never past `end`. With no `rate`, it reaches `end` at `steps`.
struct ExponentialDecay {
  double start = 1;
  std::optional<double> end{};
  std::optional<double> rate{};
  std::int64_t steps = 0;
  std::optional<double> epochs{};
  bool operator==(const ExponentialDecay&) const = default;
};

/// `end + (start - end) * (1 - step / steps)^power`, then `end`.
struct PolynomialDecay {
  double start = 1;
  double end = 0;
  std::int64_t steps = 0;
  double power = 2;
  std::optional<double> epochs{};
  bool operator==(const PolynomialDecay&) const = default;
};

/// `start / (1 + rate * step / steps)`, never below `end`.
struct InverseTimeDecay {
  double start = 1;
  double end = 0;
  double rate = 1;
  std::int64_t steps = 0;
  std::optional<double> epochs{};
  bool operator==(const InverseTimeDecay&) const = default;
};

/// Half a cosine wave from `start` to `end`, reached at `steps` and then held.
struct CosineDecay {
  double start = 1;
  double end = 0;
  std::int64_t steps = 0;
  std::optional<double> epochs{};
  bool operator==(const CosineDecay&) const = default;
};

/// `values[0]` before step `boundaries[0]`, `values[1]` from there, and so on.
struct PiecewiseDecay {
  std::vector<std::int64_t> boundaries{};
  std::vector<double> values{};
  std::vector<double> epochs{};
  bool operator==(const PiecewiseDecay&) const = default;
};

/// A constant, or one of the decays. A supervised task's may have `epochs` in place of `steps` or `boundaries`.
using Schedule =
    std::variant<double, LinearDecay, ExponentialDecay, PolynomialDecay, InverseTimeDecay, CosineDecay, PiecewiseDecay>;

[[nodiscard]] double value_at(const Schedule& schedule, std::int64_t step);

}  // namespace knurl
