// Checks on what a program hands to an agent.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "knurl/memories/transitions.hpp"

namespace knurl {

/// Throws InputError unless `size` is `expected`.
void check_size(std::string_view name, std::size_t size, std::size_t expected);

/// Throws Error, naming `source`, for a NaN or an infinity.
void check_finite(std::string_view source, std::span<const float> numbers);

void check_observations(const Spaces& spaces, ArrayView observations, std::size_t rows);

/// Each row needs a legal action, unless it is `terminated`.
void check_masks(const Spaces& spaces, std::span<const std::uint8_t> masks, std::size_t rows,
                 std::span<const std::uint8_t> terminated = {});

/// Each is in its space, but for a Box's bounds.
void check_actions(const Spaces& spaces, ArrayView actions, std::size_t rows);

void check_transitions(const Spaces& spaces, const Transitions& step, std::size_t rows);

/// Of int32 or float32 actions.
[[nodiscard]] inline float number_in(ArrayView actions, std::size_t index) {
  return actions.type() == DType::int32 ? static_cast<float>(actions.as<std::int32_t>()[index])
                                        : actions.as<float>()[index];
}

/// Throws Error unless it is finite.
void check_loss(double loss, std::int64_t update);

}  // namespace knurl
