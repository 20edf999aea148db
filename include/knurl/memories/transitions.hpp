// What an agent is told about its environment, and after each step.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <vector>
#include "knurl/core/array.hpp"

namespace knurl {

/// One number of an action: a choice among `count` values from 0; or with no count, any number from `low` to `high`.
struct ActionElement {
  std::size_t count = 0;
  float low = -1;
  float high = 1;
};

struct Spaces {
  /// Elements in one observation.
  std::size_t observation_size = 0;
  /// For an action that is one choice, counted from 0. For any other, set `action`.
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
  /// In place of `action_count`, for PPO, SAC and TD3.
  std::vector<ActionElement> action{};

  /// Numbers in one action.
  [[nodiscard]] std::size_t action_size() const { return action.empty() ? 1 : action.size(); }
  /// Bytes in one mask: a byte for each value of each choice.
  [[nodiscard]] std::size_t mask_size() const {
    std::size_t size = action.empty() ? action_count : 0;
    for (const ActionElement& element : action) size += element.count;
    return has_masks ? size : 0;
  }
};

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
