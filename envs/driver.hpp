// Episodes: seeds, time limits, resets, checks and wrappers, written once above every Env.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/random.hpp"
#include "envs/env.hpp"
#include "envs/episode_log.hpp"
#include "envs/wrappers/rewards.hpp"
#include "envs/wrappers/wrappers.hpp"

namespace knurl {

/// The environment failed, and what it gave has reached no agent.
class EnvFailure : public Error {
 public:
  using Error::Error;
};

/// In the environment's own rewards and steps, whatever the wrappers.
struct Episode {
  std::size_t copy;
  double total_reward;
  std::int64_t steps;
  /// The time limit ended it, and the environment did not.
  bool is_cut;
  std::uint64_t seed = 0;
};

struct DriverOptions {
  std::size_t copies = 1;
  /// In the environment's own steps; 0 for no limit.
  std::int64_t max_episode_steps = 0;
  std::vector<Wrapper> wrappers{};
  /// Otherwise the wrappers' statistics stay as they are set.
  bool training = true;
  ActionForm form = ActionForm::list;
  /// The agent's, for `normalize_rewards`.
  double gamma = 0.99;
  /// Wrappers that have `on_replay` then leave their scaling to `scale_batch`.
  bool has_replay = false;
};

class EnvDriver {
 public:
  /// Opens `env`.
  EnvDriver(std::unique_ptr<Env> env, const DriverOptions& options);

  /// Closes its environment, and opens another with the same spaces. `restart` or `persist` must follow.
  void replace(const std::function<std::unique_ptr<Env>()>& make, std::optional<std::int64_t> max_episode_steps);
  /// Drops the episodes in progress.
  void restart();

  /// Starts a new episode in every copy. Each episode's seed depends on `seeds`, its copy and its number alone.
  void start(const Random& seeds);

  /// Steps every copy, with the agent's actions, and resets those whose episodes end. A reset is not a step.
  /// Throws EnvFailure, also for a value that is not finite, or a live state with no legal action.
  /// A game takes the bytes of its own rows.
  /// Another thread calls any `meanwhile`, which must not throw, while only the environment itself is at work.
  void step(ArrayView actions, const std::function<void()>& meanwhile = {});

  /// For goals as the agent sees them. The rewards pass the wrappers that need no statistics.
  void judge(const GoalPairs& pairs);
  /// Every copy's, of an environment with plain state.
  void save_states(std::span<std::uint8_t> states) { env_->save(states); }

  [[nodiscard]] const EnvSpec& spec() const { return spec_; }
  [[nodiscard]] std::string_view transport() const { return env_->transport(); }
  [[nodiscard]] const Wrappers& wrappers() const { return wrappers_; }
  [[nodiscard]] Wrappers& wrappers() { return wrappers_; }
  [[nodiscard]] std::size_t copies() const { return lengths_.size(); }

  /// What to act on next. After an episode's end, this is the new episode's first observation.
  [[nodiscard]] const Observations& current() const { return has_reset_ ? current_ : result_.next; }
  /// What the last step acted on.
  [[nodiscard]] const Observations& previous() const { return previous_; }
  /// What the last step gave, with each episode's true last observation.
  [[nodiscard]] const StepResult& result() const { return result_; }
  /// The episodes that the last step ended.
  [[nodiscard]] std::span<const Episode> ended() const { return ended_; }

  [[nodiscard]] ArrayView observations(const Observations& observed) const {
    return {observed.observations.data(), copies() * wrappers_.observation().elements, wrappers_.observation().type};
  }

  /// Those of `current`, with nothing deferred.
  [[nodiscard]] ArrayView inputs();
  void scale_batch(std::span<std::uint8_t> observations, std::span<std::uint8_t> next_observations,
                   std::span<float> rewards);

  /// What the wrappers have learned, which belongs with the weights.
  void persist_statistics(const Archive& archive) { wrappers_.persist_statistics(archive.part("wrappers")); }
  void pool_statistics(const Team& team) {
    wrappers_.pool_statistics(team);
    rewards_.pool_statistics(team);
  }
  /// Returns whether the episodes in progress are kept. They are if the environment has not failed, it is the
  /// `same_code` that saved them, and its state is plain or it repeats them. Otherwise restoring starts new ones.
  bool persist(const Archive& archive, bool same_code = true);

 private:
  [[nodiscard]] bool persist_states(const Archive& archive);
  [[nodiscard]] std::uint64_t seed_of(std::size_t copy, std::int64_t episode) const;
  [[nodiscard]] bool take_snapshot(std::span<std::uint8_t> states);
  void take_turn(bool is_last, const std::function<void()>* meanwhile);
  void prepare_repeat();
  void separate_current();
  void reset_all();
  void reset_pending();
  void draw_next_seed(std::size_t copy);
  void check_observation(std::size_t copy, bool live) const;
  void show(std::size_t copy, bool begins_episode, Observations& observed);

  std::unique_ptr<Env> env_;
  /// On the heap, so that it stays where the log saw it.
  std::unique_ptr<EnvSpec> own_spec_;
  EnvSpec& spec_;
  Wrappers wrappers_;
  RewardShaper rewards_;
  std::int64_t max_episode_steps_;
  bool training_;
  bool defers_;
  std::size_t seen_bytes_;
  /// Of the agent's.
  std::size_t mask_bytes_;
  /// As the environment gave it.
  StepResult raw_;
  StepResult result_;
  /// It is in use only if a copy has been reset since the last step, which saves copying `result_`.
  Observations current_;
  bool has_reset_ = true;
  Observations previous_;
  std::vector<std::uint8_t> scaled_;
  std::vector<std::uint8_t> own_actions_;
  std::vector<std::int64_t> lengths_;
  std::vector<double> returns_;
  std::vector<std::int64_t> episodes_started_;
  std::vector<std::uint64_t> next_seeds_;
  Random seeds_{0, ""};
  /// Only in training, and where the state is not plain.
  std::optional<EpisodeLog> log_;
  std::vector<Episode> ended_;
  std::vector<std::uint32_t> pending_copies_;
  std::vector<std::uint64_t> pending_seeds_;
  /// After one, the copies may be anywhere in a step.
  std::optional<std::string> failure_;
};

}  // namespace knurl
