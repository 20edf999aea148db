// Folding single steps into n-step transitions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "memories/columns.hpp"

namespace knurl {

struct Horizon {
  std::size_t n_step = 1;
  double gamma = 1;
  /// Whether a row also has the mask of its first step.
  bool keeps_masks = false;
};

/// Each copy has its own window of unfinished transitions, so a row never spans two copies or two episodes, and a
/// replay only ever holds finished rows.
class NStepWindows {
 public:
  using Sink = std::function<void(const Row&)>;

  NStepWindows(const Spaces& spaces, Horizon horizon, Sink sink);

  /// Passes on each transition that now has its n steps. An episode's end finishes all of its own, with fewer.
  void add(const Transitions& step, CopyList copies = {});

  /// As if the last step had truncated every episode.
  void cut_episodes();

  void persist(const Archive& archive);

 private:
  /// What followed a copy's newest transition.
  struct Sequel {
    const std::uint8_t* observation;
    const std::uint8_t* mask;
    bool terminated;
  };

  /// Passes on all but the newest `keep` of a copy's transitions. `only` is the observation of a window of one step.
  void finish(std::size_t copy, std::int64_t keep, const std::uint8_t* only, const Sequel& sequel);

  /// The place of a copy's transition number `age`, counting from its oldest.
  [[nodiscard]] std::size_t slot(std::size_t copy, std::int64_t age) const {
    return copy * horizon_.n_step + static_cast<std::size_t>(oldest_[copy] + age) % horizon_.n_step;
  }

  std::size_t observation_bytes_;
  std::size_t mask_bytes_;
  std::size_t action_size_;
  Horizon horizon_;
  Sink sink_;
  std::vector<std::uint8_t> observations_;
  std::vector<std::uint8_t> masks_;
  /// The bits of either type of action.
  std::vector<std::int32_t> actions_;
  std::vector<float> rewards_;
  std::vector<std::int64_t> oldest_;
  std::vector<std::int64_t> waiting_;
  /// What the last step led to, where a transition may wait.
  std::vector<std::uint8_t> next_observations_;
  std::vector<std::uint8_t> next_masks_;
};

}  // namespace knurl
