// Resuming an environment that cannot be saved: its open episodes' actions are taken again, from the same seeds.
#pragma once

#include <vector>

#include "core/archive.hpp"
#include "envs/env.hpp"

namespace knurl {

class EpisodeLog {
 public:
  /// An episode that is longer, or whose actions take more room, is not kept.
  static constexpr std::size_t most_steps = 100'000;
  static constexpr std::size_t most_bytes = std::size_t{16} << 20;

  /// The spec must outlive it.
  EpisodeLog(const EnvSpec& spec, std::size_t copies) : spec_(spec), episodes_(copies) {}

  void begin(std::size_t copy, std::uint64_t seed, const StepResult& result);
  /// `actions` and `result` have a row for each copy.
  void add(std::size_t copy, std::span<const std::uint8_t> actions, const StepResult& result);

  /// Returns false if an episode was not kept.
  [[nodiscard]] bool persist(const Archive& archive);
  /// Brings each copy to where it was. Returns false as soon as one gives anything else than it did the first time.
  [[nodiscard]] bool replay(Env& env, StepResult& result) const;

 private:
  struct Open {
    /// The seed, and then a digest of what the reset and each step gave. It is empty if the episode was not kept.
    std::vector<std::int64_t> numbers;
    std::vector<std::uint8_t> actions;

    [[nodiscard]] std::size_t steps() const { return numbers.size() - 2; }
  };

  [[nodiscard]] std::int64_t digest(std::size_t copy, const StepResult& result, bool is_reset) const;

  const EnvSpec& spec_;
  std::vector<Open> episodes_;
};

}  // namespace knurl
