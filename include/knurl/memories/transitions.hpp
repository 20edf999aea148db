// What an agent is told about its environment, and after each step.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "knurl/core/array.hpp"

namespace knurl {

struct Spaces {
  /// Elements in one observation.
  std::size_t observation_size = 0;
  /// Actions count from 0.
  std::size_t action_count = 0;
  /// How many copies of the environment step together.
  std::size_t copies = 1;
  /// float32 or uint8.
  DType observation_type = DType::float32;
  /// Whether only some actions are legal in each state.
  bool has_masks = false;
  /// For layers that need one, such as [height, width, channels]. By default, [observation_size].
  Shape observation_shape{};
  /// Whether the shape's first axis is a stack of frames, which a convolution takes as channels.
  bool stacks_frames = false;
};

/// One step of every copy, a row each.
struct Transitions {
  ArrayView observations{};
  std::span<const std::int32_t> actions{};
  std::span<const float> rewards{};
  /// Where an episode ends, its true last observation: never the first of the next episode.
  ArrayView next_observations{};
  /// Not 0 where nothing more can be earned.
  std::span<const std::uint8_t> terminated{};
  /// Not 0 where the episode was cut short, as by a time limit. What would have followed still counts.
  std::span<const std::uint8_t> truncated{};
  /// With `has_masks`, a byte for each action: not 0 where it is legal after this step.
  std::span<const std::uint8_t> next_masks{};
  /// Likewise, before this step. Only Munchausen targets need them.
  std::span<const std::uint8_t> masks{};
};

}  // namespace knurl
