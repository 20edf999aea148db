// Internal. Episodes: seeds, time limits, resets and checks, written once above every Env.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "knurl/core/random.hpp"
#include "knurl/envs/env.hpp"

namespace knurl {

struct Episode {
  std::size_t copy;
  /// The sum of the environment's own rewards.
  double total_reward;
  std::int64_t steps;
};

class EnvDriver {
 public:
  /// Opens `env`. A `max_episode_steps` of 0 is no limit.
  EnvDriver(std::unique_ptr<Env> env, std::size_t copies, std::int64_t max_episode_steps);

  [[nodiscard]] static std::size_t bytes_per_copy(const EnvSpec& spec);

  /// Starts a new episode in every copy. Each episode's seed depends on `seeds`, its copy and its number alone.
  void start(const Random& seeds);

  /// Steps every copy, with actions that count from 0, and resets those whose episodes end. A reset is not a step.
  /// Throws Error for a value that is not finite, or a live state with no legal action.
  void step(std::span<const std::int32_t> actions);

  [[nodiscard]] const EnvSpec& spec() const { return env_->spec(); }
  [[nodiscard]] std::size_t copies() const { return lengths_.size(); }

  /// What to act on next. After an episode's end, this is the new episode's first sight.
  [[nodiscard]] const Sight& current() const { return current_; }
  /// What the last step acted on.
  [[nodiscard]] const Sight& previous() const { return previous_; }
  /// What the last step gave, with each episode's true last observation.
  [[nodiscard]] const StepResult& result() const { return result_; }
  /// The episodes that the last step ended.
  [[nodiscard]] std::span<const Episode> ended() const { return ended_; }

  [[nodiscard]] ArrayView observations(const Sight& sight) const {
    return {sight.observations.data(), copies() * observation_size_, spec().observation_type};
  }

  /// Restoring an environment whose state is not plain starts new episodes.
  void persist(const Archive& archive);

 private:
  void reset_all();
  void reset_pending();
  void check_sight(const Sight& sight, std::size_t copy, bool live) const;

  std::unique_ptr<Env> env_;
  std::int64_t max_episode_steps_;
  std::size_t observation_size_;
  Sight current_;
  Sight previous_;
  StepResult result_;
  std::vector<std::int32_t> own_actions_;
  std::vector<std::int64_t> lengths_;
  std::vector<double> returns_;
  std::vector<std::int64_t> episodes_started_;
  Random seeds_{0, ""};
  std::vector<Episode> ended_;
  std::vector<std::uint32_t> pending_copies_;
  std::vector<std::uint64_t> pending_seeds_;
};

}  // namespace knurl
