// What an agent is told about its environment.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "knurl/core/array.hpp"

namespace knurl {

/// One number of an action: a choice among `count` values from 0; or with no count, any number from `low` to `high`.
struct ActionElement {
  std::size_t count = 0;
  float low = -1;
  float high = 1;
};

/// Some of an observation's elements, or of each frame's, which a layer can name as its `input`.
struct ObservationPart {
  std::string name{};
  std::size_t offset = 0;
  Shape shape{};
};

/// Pairs of goals, a row each, and room for what a step would give that achieved the one when the other was desired.
struct GoalPairs {
  std::span<const float> achieved;
  std::span<const float> desired;
  std::span<float> rewards;
  std::span<std::uint8_t> terminated;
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
  std::vector<ObservationPart> observation_parts{};
  /// For hindsight replay, with parts that are named `achieved_goal` and `desired_goal`.
  std::function<void(const GoalPairs&)> judge_goals{};

  /// Numbers in one action.
  [[nodiscard]] std::size_t action_size() const { return action.empty() ? 1 : action.size(); }
  /// Bytes in one mask: a byte for each value of each choice.
  [[nodiscard]] std::size_t mask_size() const {
    std::size_t size = action.empty() ? action_count : 0;
    for (const ActionElement& element : action) size += element.count;
    return has_masks ? size : 0;
  }
};

}  // namespace knurl
