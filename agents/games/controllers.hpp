// Players that do not learn.
#pragma once

#include "agents/games/match.hpp"
#include "agents/policy.hpp"

namespace knurl {

/// A game's weights have the first team's under their plain names, and each other's after this.
[[nodiscard]] std::string team_prefix(std::size_t team);
[[nodiscard]] NamedArrays weights_of_team(const NamedArrays& all, std::size_t team);

class PolicyController {
 public:
  PolicyController(std::unique_ptr<Policy> given, std::size_t seats);

  /// It must outlive what it returns.
  [[nodiscard]] Controller controller() {
    return {[this](const Turns& turns, std::span<std::uint8_t> actions) { act(turns, actions); }};
  }
  void act(const Turns& turns, std::span<std::uint8_t> actions);
  /// What it remembers of the episodes in progress.
  void persist(const Archive& archive);

  const std::unique_ptr<Policy> policy;
  /// Of the last turns, as the policy has them.
  Observations shown;
  std::vector<float> chosen;
};

/// Uniform legal actions. The stream must outlive it.
[[nodiscard]] Controller random_controller(const EnvSpec& team, Random& random);

/// Minimax over so many moves, by the rewards alone, with ties broken at random. It copies the states of `env`, which
/// are plain, into `spare`, which is not yet open. Throws InputError unless each action is one choice.
[[nodiscard]] Controller search_controller(EnvDriver& env, std::unique_ptr<Env> spare, std::size_t team,
                                           std::size_t depth, Random& random);

}  // namespace knurl
