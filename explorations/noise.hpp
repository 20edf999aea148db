// Noise for continuous actions.
#pragma once

#include <vector>

#include "explorations/exploration.hpp"

namespace knurl {

/// For each copy and element, a standard normal number that may be correlated with the one before it in its episode.
class ActionNoise {
 public:
  ActionNoise(ExplorationOptions options, Random random, std::size_t copies, std::size_t elements);

  /// They last until that copy's next draw.
  [[nodiscard]] std::span<const float> draw(std::size_t copy);
  void end_episode(std::size_t copy) { has_begun_[copy] = 0; }

  /// Whether the draws are for the policy's own distribution. Otherwise they are scaled, and added to its best action.
  [[nodiscard]] bool samples() const { return std::holds_alternative<SampleActions>(options_); }
  [[nodiscard]] float deviation(std::int64_t step) const;

  void report(std::int64_t step, std::map<std::string, double>& metrics) const;
  [[nodiscard]] std::vector<Knob> knobs() { return schedules_among("exploration", describe(options_).fields()); }
  void persist(const Archive& archive);

 private:
  ExplorationOptions options_;
  Random random_;
  std::vector<float> fresh_;
  double correlation_ = 0;
  std::vector<float> values_;
  std::vector<std::uint8_t> has_begun_;
};

}  // namespace knurl
