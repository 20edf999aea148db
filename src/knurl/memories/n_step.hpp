// Internal. Folding single steps into n-step transitions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "knurl/memories/columns.hpp"

namespace knurl {

struct Horizon {
  std::size_t n_step = 1;
  double gamma = 1;
};

/// Each copy has its own window of unfinished transitions, so a row never spans two copies or two episodes, and a
/// replay only ever holds finished rows.
class NStepWindows {
 public:
  using Sink = std::function<void(const Row&)>;

  NStepWindows(const Spaces& spaces, Horizon horizon, Sink sink);

  /// Passes on each transition that now has its n steps. An episode's end finishes all of its own, with fewer.
  void add(const Transitions& step);

  void persist(const Archive& archive);

 private:
  /// The place of a copy's transition number `age`, counting from its oldest.
  [[nodiscard]] std::size_t slot(std::size_t copy, std::int64_t age) const {
    return copy * horizon_.n_step + static_cast<std::size_t>(oldest_[copy] + age) % horizon_.n_step;
  }

  std::size_t observation_bytes_;
  std::size_t mask_bytes_;
  Horizon horizon_;
  Sink sink_;
  std::vector<std::uint8_t> observations_;
  std::vector<std::int32_t> actions_;
  std::vector<float> rewards_;
  std::vector<std::int64_t> oldest_;
  std::vector<std::int64_t> waiting_;
};

}  // namespace knurl
