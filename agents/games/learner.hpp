// An agent in a team's seats. Each seat is one of its copies, whose transitions run from one turn to its next.
#pragma once

#include "agents/algorithm.hpp"
#include "agents/games/match.hpp"

namespace knurl {

class TeamLearner {
 public:
  /// `options.copies` counts the seats.
  TeamLearner(const EnvSpec& team, const DriverOptions& options, std::unique_ptr<ManagedAgent> given);
  TeamLearner(const TeamLearner&) = delete;
  TeamLearner& operator=(const TeamLearner&) = delete;

  [[nodiscard]] Controller controller();
  /// The episodes in progress have been dropped.
  void cut_episodes();

  /// With the wrappers' statistics.
  [[nodiscard]] NamedArrays weights();
  void set_weights(const NamedArrays& weights);
  void persist(const Archive& archive);

  const std::unique_ptr<ManagedAgent> agent;

 private:
  /// Fills `shown_`. A seat that has no new observation is shown its last.
  void show(const Turns& turns);
  /// Gives the agent the transitions that these turns end.
  void report(const Turns& turns);
  void act(const Turns& turns, std::span<std::uint8_t> actions);
  /// Of the first so many `numbers_`, as the agent takes them.
  [[nodiscard]] WritableView actions_for(std::size_t rows);
  [[nodiscard]] ArrayView inputs_of(const Observations& rows) const;

  EnvSpec spec_;
  Wrappers wrappers_;
  RewardShaper rewards_;
  bool defers_;
  std::size_t seen_bytes_;
  std::size_t mask_bytes_;
  std::size_t action_size_;
  /// What each seat last saw, and did.
  Observations last_;
  std::vector<float> last_actions_;

  Observations shown_;
  Observations before_;
  StepResult result_;
  std::vector<std::uint32_t> seats_;
  std::vector<float> numbers_;
  std::vector<std::int32_t> choices_;
};

}  // namespace knurl
