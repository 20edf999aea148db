// The `memory` section of a config.
#pragma once

#include <cstdint>
#include <variant>

#include "knurl/core/defaulted.hpp"
#include "knurl/core/schedule.hpp"

namespace knurl {

/// Keeps the latest transitions, and draws each with the same chance.
struct UniformMemory {
  std::int64_t capacity = 100'000;
  bool share_frames = true;
  bool operator==(const UniformMemory&) const = default;
};

/// Draws each with a chance in proportion to `(error + epsilon)^alpha`, and corrects for that by `beta`.
struct PrioritizedMemory {
  std::int64_t capacity = 100'000;
  bool share_frames = true;
  double alpha = 0.6;
  Defaulted<Schedule> beta = Defaulted<Schedule>::to(LinearDecay{.start = 0.4, .end = 1, .steps = 100'000});
  double epsilon = 1e-6;
  bool operator==(const PrioritizedMemory&) const = default;
};

/// Also keeps each transition with goals that its episode achieved (Andrychowicz et al., 2017).
struct HindsightMemory {
  /// Which of them: any that was achieved at or after the step, the last, or any at all.
  enum class Strategy : std::uint8_t { future, final, episode };

  std::int64_t capacity = 1'000'000;
  Strategy strategy = Strategy::future;
  std::int64_t goals = 4;
  bool operator==(const HindsightMemory&) const = default;
};

using MemoryOptions = std::variant<UniformMemory, PrioritizedMemory, HindsightMemory>;

}  // namespace knurl
