#include "agents/checks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace knurl {
namespace {

std::size_t choices_of(const Spaces& spaces, std::size_t element) {
  return spaces.action.empty() ? spaces.action_count : spaces.action[element].count;
}

}  // namespace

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
  check_size("masks", masks.size(), rows * spaces.mask_size());
  for (std::size_t row = 0; spaces.has_masks && row < rows; ++row) {
    for (std::size_t i = 0; i < spaces.action_size(); ++i) {
      const std::span own = masks.first(choices_of(spaces, i));
      masks = masks.subspan(own.size());
      const bool live = terminated.empty() || terminated[row] == 0;
      if (live && !own.empty() && std::ranges::count(own, 0) == std::ssize(own)) {
        throw InputError(fmt::format("mask {} has no legal action", row));
      }
    }
  }
}

void check_actions(const Spaces& spaces, ArrayView actions, std::size_t rows) {
  check_size("actions", actions.size(), rows * spaces.action_size());
  for (std::size_t i = 0; i < actions.size(); ++i) {
    const double value = number_in(actions, i);
    const std::size_t count = choices_of(spaces, i % spaces.action_size());
    if (count == 0 && !std::isfinite(value)) throw Error(fmt::format("an action is {}", value));
    if (count > 0 && !(value >= 0 && value < static_cast<double>(count) && value == std::trunc(value))) {
      throw InputError(fmt::format("an action is {}; expected 0 to {}", value, count - 1));
    }
  }
}

void check_transitions(const Spaces& spaces, const Transitions& step, std::size_t rows) {
  check_observations(spaces, step.observations, rows);
  check_observations(spaces, step.next_observations, rows);
  check_actions(spaces, step.actions, rows);
  check_size("rewards", step.rewards.size(), rows);
  check_size("terminated", step.terminated.size(), rows);
  check_size("truncated", step.truncated.size(), rows);
  check_masks(spaces, step.next_masks, rows, step.terminated);
  check_finite("a reward", step.rewards);
}

void check_loss(double loss, std::int64_t update) {
  if (std::isfinite(loss)) return;
  throw Error(fmt::format("the loss is {} in update {}; try a lower learning rate or smaller rewards", loss, update));
}

}  // namespace knurl
