#include "agents/checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace knurl {

void check_size(std::string_view name, std::size_t size, std::size_t expected) {
  if (size != expected) throw InputError(fmt::format("{} has {} elements; expected {}", name, size, expected));
}

void check_finite(std::string_view source, std::span<const float> numbers) {
  const auto bad = std::ranges::find_if_not(numbers, [](float number) { return std::isfinite(number); });
  if (bad != numbers.end()) throw Error(fmt::format("{} is {}", source, *bad));
}

void check_observations(const Spaces& spaces, ArrayView observations, std::size_t rows) {
  check_size("observations", observations.size(), rows * spaces.observation_size);
  if (observations.type() != spaces.observation_type) {
    throw InputError(fmt::format("observations are {}; expected {}", name_of(observations.type()),
                                 name_of(spaces.observation_type)));
  }
  if (observations.type() == DType::float32) check_finite("an observation", observations.as<float>());
}

void check_masks(const Spaces& spaces, std::span<const std::uint8_t> masks, std::size_t rows,
                 std::span<const std::uint8_t> terminated) {
  check_size("masks", masks.size(), spaces.has_masks ? rows * spaces.action_count : 0);
  for (std::size_t row = 0; spaces.has_masks && row < rows; ++row) {
    const auto mask = masks.subspan(row * spaces.action_count, spaces.action_count);
    const bool live = terminated.empty() || terminated[row] == 0;
    if (live && std::ranges::count(mask, 0) == std::ssize(mask)) {
      throw InputError(fmt::format("mask {} has no legal action", row));
    }
  }
}

void check_transitions(const Spaces& spaces, const Transitions& step) {
  check_observations(spaces, step.observations, spaces.copies);
  check_observations(spaces, step.next_observations, spaces.copies);
  check_size("actions", step.actions.size(), spaces.copies);
  check_size("rewards", step.rewards.size(), spaces.copies);
  check_size("terminated", step.terminated.size(), spaces.copies);
  check_size("truncated", step.truncated.size(), spaces.copies);
  check_masks(spaces, step.next_masks, spaces.copies, step.terminated);
  check_finite("a reward", step.rewards);
  for (const std::int32_t action : step.actions) {
    if (action < 0 || std::cmp_greater_equal(action, spaces.action_count)) {
      throw InputError(fmt::format("an action is {}; expected 0 to {}", action, spaces.action_count - 1));
    }
  }
}

}  // namespace knurl
