// What an agent is told after each step.
#pragma once

#include <cstdint>
#include <span>

#include "knurl/core/array.hpp"
#include "knurl/core/spaces.hpp"

namespace knurl {

/// One step of every copy, a row each.
struct Transitions {
  ArrayView observations{};
  /// As `act` wrote them.
  ArrayView actions{};
  std::span<const float> rewards{};
  /// Where an episode ends, its true last observation: never the first of the next episode.
  ArrayView next_observations{};
  /// Not 0 where nothing more can be earned.
  std::span<const std::uint8_t> terminated{};
  /// Not 0 where the episode was cut short, as by a time limit. What would have followed still counts.
  std::span<const std::uint8_t> truncated{};
  /// With `has_masks`, a byte for each action: not 0 where it is legal after this step.
  std::span<const std::uint8_t> next_masks{};
  /// Likewise, before this step. Only PPO and Munchausen targets need them.
  std::span<const std::uint8_t> masks{};
};

}  // namespace knurl
