// Episodes in an environment's own terms, before any wrapper.
#pragma once

#include <map>
#include <vector>

#include "envs/forwarding_env.hpp"

namespace knurl {

/// Each step has what was seen, and then what was done and earned. Numbers are as `Layout::append_numbers` has them.
struct Recording {
  std::vector<float> observations{};
  /// It may be empty.
  std::vector<std::uint8_t> masks{};
  std::vector<float> actions{};
  std::vector<float> rewards{};
  std::vector<std::int64_t> episode_steps{};

  void append(const Recording& more);
};

/// Passes every call on, and watches.
class Recorder final : public ForwardingEnv {
 public:
  Recorder(std::unique_ptr<Env>&& inner, bool keeps_episodes)
      : ForwardingEnv(inner->spec(), std::move(inner)), keeps_episodes_(keeps_episodes) {}

  void open(std::size_t copies) override;
  void reset(std::span<const std::uint32_t> copies, std::span<const std::uint64_t> seeds,
             Observations& observed) override;
  void step(std::span<const std::uint8_t> actions, StepResult& result) override;

  /// What each copy is to act on.
  [[nodiscard]] const Observations& latest() const { return latest_; }
  /// Adds an episode that has ended to `kept`.
  void keep(std::uint64_t seed);

  Recording kept;

 private:
  bool keeps_episodes_;
  Observations latest_;
  std::vector<std::uint64_t> seeds_;
  std::map<std::uint64_t, Recording> by_seed_;
};

}  // namespace knurl
