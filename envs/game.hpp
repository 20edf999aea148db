// A game is an Env whose rows hold every player's part, as KNURL_PLAYERS lays them out. This finds those parts.
#pragma once

#include <span>
#include <vector>

#include "envs/env.hpp"

namespace knurl {

class Game {
 public:
  /// With the ABI's numbers.
  enum class Status : std::uint8_t { waits, acts, terminated, truncated };

  struct Team {
    std::string name;
    /// As one of its players has it.
    EnvSpec spec;
    std::vector<std::size_t> players{};
  };

  /// Throws OptionError for rows that are not a game's, and for a team whose players have different spaces.
  explicit Game(const EnvSpec& spec);

  [[nodiscard]] const std::vector<Team>& teams() const { return teams_; }
  [[nodiscard]] std::size_t players() const { return parts_.size(); }
  [[nodiscard]] std::size_t team_of(std::size_t player) const { return parts_[player].team; }
  /// Throws OptionError on `key` if there is none.
  [[nodiscard]] std::size_t find_team(const std::string& name, const std::string& key) const;

  /// A team's players in every copy are numbered as its seats.
  [[nodiscard]] std::uint32_t seat_of(std::size_t copy, std::size_t player) const {
    return static_cast<std::uint32_t>(copy * teams_[team_of(player)].players.size() + parts_[player].place);
  }

  // Of one copy's observation.
  [[nodiscard]] Status status(const std::uint8_t* row, std::size_t player) const {
    return static_cast<Status>(statuses_.at<std::int32_t>(row, player));
  }
  [[nodiscard]] float reward(const std::uint8_t* row, std::size_t player) const {
    return rewards_.at<float>(row, player);
  }

  /// Adds a row, in the spaces of the player's team, to `own`.
  void append_view(const Observations& all, std::size_t copy, std::size_t player, Observations& own) const;
  /// From a row of those spaces to one of the game's.
  void set_action(const std::uint8_t* own, std::size_t player, std::uint8_t* row) const;

 private:
  /// Where one array is, in the game's row and in the player's.
  struct Piece {
    std::size_t in_game;
    std::size_t in_own;
    std::size_t bytes;
  };

  struct Part {
    std::size_t team;
    std::size_t place;
    std::vector<Piece> observation;
    std::vector<Piece> action;
    std::size_t mask_offset;
  };

  std::size_t row_bytes_;
  std::size_t mask_bytes_;
  std::vector<Team> teams_;
  std::vector<Part> parts_;
  Leaf rewards_;
  Leaf statuses_;
};

/// Applies `env.teams`, and checks a game. Throws OptionError.
void assign_teams(const Settings& teams, EnvSpec& spec);

/// Those that each have an agent. An environment that is no game is one team of one player.
[[nodiscard]] std::vector<Game::Team> teams_of(const EnvSpec& spec);
/// The spaces as a player has them, for people to read.
[[nodiscard]] std::string spaces_in_words(const EnvSpec& spec);

}  // namespace knurl
