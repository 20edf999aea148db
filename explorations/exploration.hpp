// The seam for choosing actions from their values.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "core/knob.hpp"
#include "core/random.hpp"
#include "knurl/explorations/options.hpp"

namespace knurl {

/// The values of one state's actions.
struct ActionValues {
  std::span<const float> values;
  /// A byte for each action, not 0 where it is legal; null if all are. At least one is legal.
  const std::uint8_t* mask = nullptr;

  [[nodiscard]] KNURL_DEVICE bool legal(std::size_t action) const { return mask == nullptr || mask[action] != 0; }

  /// The first legal action with the highest value.
  [[nodiscard]] KNURL_DEVICE std::size_t best() const {
    std::size_t chosen = 0;
    for (std::size_t action = 1; action < values.size(); ++action) {
      if (legal(action) && (!legal(chosen) || values[action] > values[chosen])) chosen = action;
    }
    return chosen;
  }
};

/// Draws a legal action, each with a chance in proportion to `weight(action)`.
template <class Weight>
KNURL_DEVICE std::size_t draw_legal(const ActionValues& state, Random& random, const Weight& weight) {
  double total = 0;
  for (std::size_t action = 0; action < state.values.size(); ++action) {
    if (state.legal(action)) total += weight(action);
  }
  double left = random.uniform() * total;
  for (std::size_t action = 0; action < state.values.size(); ++action) {
    if (!state.legal(action)) continue;
    left -= weight(action);
    if (left < 0) return action;
  }
  return state.best();  // Rounding left a sliver.
}

KNURL_DEVICE inline std::size_t epsilon_greedy(const ActionValues& state, double epsilon, Random& random) {
  if (random.uniform() >= epsilon) return state.best();
  return draw_legal(state, random, [](std::size_t /*action*/) { return 1.0; });
}

class Exploration {
 public:
  virtual ~Exploration() = default;

  /// One copy's action at environment step `step`. Each call has its own luck.
  [[nodiscard]] virtual std::size_t choose(const ActionValues& state, std::int64_t step, std::size_t copy = 0) = 0;
  virtual void end_episode(std::size_t /*copy*/) {}
  /// Adds its scheduled values, by name.
  virtual void report(std::int64_t step, std::map<std::string, double>& metrics) const = 0;
  /// Those same schedules.
  [[nodiscard]] virtual std::vector<Knob> knobs() = 0;
  virtual void persist(const Archive& archive) = 0;
};

[[nodiscard]] Section describe(ExplorationOptions& options);

/// Throws OptionError unless it is one of those that an algorithm takes.
void require_exploration(ExplorationOptions options, const std::vector<std::string_view>& kinds);

[[nodiscard]] std::unique_ptr<Exploration> make_exploration(const ExplorationOptions& options, Random random,
                                                            std::size_t copies = 1);

}  // namespace knurl
