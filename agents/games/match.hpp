// A game in progress. It turns the game's steps into each player's own turns, so that no agent knows of players.
#pragma once

#include <functional>
#include <vector>

#include "envs/driver.hpp"
#include "envs/game.hpp"

namespace knurl {

/// A row for each of some seats of one team, in that team's own spaces.
struct Turns {
  std::vector<std::uint32_t> seats;
  /// Not 0 where the seat has not yet moved in this episode.
  std::vector<std::uint8_t> is_first;
  /// All that it has earned since its last move.
  std::vector<float> rewards;
  /// As an episode ends, `waits` is for a seat that was cut short out of its turn, and so has no observation.
  std::vector<Game::Status> statuses;
  Observations seen;
};

/// Whoever moves for some seats.
struct Controller {
  /// Writes an action of the team's own for each row.
  std::function<void(const Turns&, std::span<std::uint8_t>)> act{};
  /// Unless it is empty, it is told of seats that have moved, and whose episodes have now ended.
  std::function<void(const Turns&)> finish{};
};

/// Players who are scored together, and who are given to one controller together.
using Side = std::vector<std::size_t>;
/// Each team, or else each player alone.
[[nodiscard]] std::vector<Side> sides_of(const Game& game, bool by_team);
[[nodiscard]] double mean_of(const Side& side, std::span<const double> returns);
/// 1 if it has earned more than every other player, 0 if less than one, and otherwise a half.
[[nodiscard]] double result_of(const Side& side, std::span<const double> returns);

class Match {
 public:
  /// Each player has the number of its controller.
  using Lineup = std::span<std::int32_t>;

  explicit Match(EnvDriver& env);

  /// Goes with starting the driver's episodes afresh.
  void begin();
  void step();
  void persist(const Archive& archive);

  const Game game;
  /// By team, and then by number.
  std::vector<std::vector<Controller>> controllers;
  /// For each episode, as it begins. The lineup arrives as zeros.
  std::function<void(std::size_t copy, Lineup)> choose_lineup;
  /// With each player's return.
  std::function<void(const Episode&, Lineup, std::span<const double>)> on_end;

 private:
  void add_turn(const Observations& all, std::size_t copy, std::size_t player, Game::Status status);
  /// Calls `use` with each controller that has any, and drops them.
  void hand_out(const auto& use);
  void take_results();
  void begin_episode(std::size_t copy);

  EnvDriver& env_;
  std::vector<std::vector<Turns>> turns_;
  std::vector<std::uint8_t> actions_;
  std::vector<std::uint8_t> own_actions_;
  // For each player of each copy.
  std::vector<std::int32_t> lineups_;
  std::vector<std::uint8_t> has_moved_;
  std::vector<double> earned_;
  std::vector<double> returns_;
};

}  // namespace knurl
