// Hindsight replay (Andrychowicz et al., 2017): an episode that missed its goal shows how to reach those that it met.
#pragma once

#include <vector>

#include "core/random.hpp"
#include "knurl/memories/options.hpp"
#include "memories/n_step.hpp"

namespace knurl {

class Hindsight {
 public:
  /// A longer episode is relabelled in pieces.
  static constexpr std::size_t most_steps = 1000;

  /// Throws OptionError unless observations have both goals.
  static void check(const Spaces& spaces);

  Hindsight(const HindsightMemory& options, const Spaces& spaces, Horizon horizon, Random random,
            NStepWindows::Sink sink);

  /// Passes on the relabelled transitions of each episode that ends.
  void add(const Transitions& step);
  void cut_episodes();
  void persist(const Archive& archive);

 private:
  /// Observations and masks have one row more than there are steps.
  struct OpenEpisode {
    std::vector<float> observations;
    std::vector<std::uint8_t> masks;
    std::vector<std::uint8_t> actions;
    std::vector<float> rewards;
  };

  void relabel(OpenEpisode& episode, bool has_terminated);
  [[nodiscard]] std::size_t draw_goal(std::size_t step, std::size_t steps);
  [[nodiscard]] std::span<const float> part_at(const OpenEpisode& episode, std::size_t row, std::size_t offset) const;
  /// Copies a row of observations, with another goal.
  [[nodiscard]] const std::uint8_t* with_goal(const OpenEpisode& episode, std::size_t row, std::size_t goal,
                                              std::vector<float>& room) const;

  HindsightMemory options_;
  Spaces spaces_;
  Horizon horizon_;
  Random random_;
  NStepWindows::Sink sink_;
  std::size_t achieved_;
  std::size_t desired_;
  std::size_t goal_size_;
  std::vector<OpenEpisode> episodes_;

  std::vector<std::size_t> goals_;
  std::vector<float> achieved_rows_, desired_rows_, rewards_, before_, after_;
  std::vector<std::uint8_t> ends_;
};

}  // namespace knurl
