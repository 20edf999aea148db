// Turns a class with several players into one that plugin.hpp takes: `env_at<Players<MyGame>>`. See docs/games.md.
#pragma once

#include "knurl/envs/plugin.hpp"

namespace knurl::plugin {

/// What one step gave, with a reward for each player.
template <std::size_t Count>
struct GameOutcome {
  std::array<float, Count> rewards{};
  bool terminated = false;
  bool truncated = false;
};

#pragma GCC visibility push(hidden)

/// It lays out the players' rows as KNURL_PLAYERS has them. Nothing in it is for a game to call.
template <class Game>
class Players : public Game {
  static constexpr std::size_t seats = Game::player_count;
  static constexpr bool takes_turns = requires(const Game& game) { game.player_to_move(); };
  static constexpr bool has_masks = requires(Game& game) { game.is_legal(0, 0); };
  static_assert(!requires(Game& game) { game.is_legal(0); }, "is_legal takes a player, and then a choice");
  static_assert(takes_turns || !requires(Game& game) { game.player_to_move(); }, "player_to_move must be const");

 public:
  using Game::Game;

  Space observation_space() {
    std::vector<Space> parts(seats, detail::observation_space_of<Game>(*this));
    parts.push_back(Space::box({seats}));
    parts.push_back(Space::multi_discrete(std::vector<Extent>(seats, 4)));
    return Space::tuple(parts);
  }

  Space action_space() { return Space::tuple(std::vector<Space>(seats, detail::action_space_of<Game>(*this))); }

  static void describe_players(KnurlSpec& spec) {
    static const std::vector<const char*> names = [] {
      std::vector<const char*> ended(seats + 1);
      for (std::size_t player = 0; player < seats; ++player) ended[player] = key_of(player).c_str();
      return ended;
    }();
    spec.flags |= KNURL_PLAYERS;
    spec.player_names = names.data();
    if constexpr (requires { Game::player_teams; }) {
      static_assert(std::size(Game::player_teams) == seats, "player_teams needs a name for each player");
      spec.player_teams = std::data(Game::player_teams);
    }
  }

  void reset(std::uint64_t seed) {
    rewards_ = {};
    Game::reset(seed);
  }

  Outcome step(Action actions) {
    GameOutcome<seats> outcome;
    if constexpr (takes_turns) {
      outcome = Game::step(action_of(actions, static_cast<std::size_t>(Game::player_to_move())));
    } else {
      outcome = Game::step(actions_of(actions, std::make_index_sequence<seats>()));
    }
    rewards_ = outcome.rewards;
    return {rewards_[0], outcome.terminated, outcome.truncated};
  }

  void observe(Observation all) const {
    const std::span statuses = Observation(all, key_of(seats + 1)).integers();
    for (std::size_t player = 0; player < seats; ++player) {
      const Observation own(all, key_of(player));
      if constexpr (requires { Game::observation_size; }) {
        Game::observe(static_cast<int>(player), own.floats());
      } else {
        Game::observe(static_cast<int>(player), own);
      }
      statuses[player] = status_of(static_cast<int>(player));
    }
    std::ranges::copy(rewards_, Observation(all, key_of(seats)).floats().begin());
  }

  [[nodiscard]] bool is_legal(int choice) const
    requires has_masks
  {
    return status_of(choice / choices_) != KNURL_ACTS || Game::is_legal(choice / choices_, choice % choices_);
  }

 private:
  // These hide the game's own, which are of one player.
  static constexpr int observation_size = 0;
  static constexpr int action_count = 0;
  void action_bounds() = delete;

  static const std::string& key_of(std::size_t part) {
    static const std::array<std::string, seats + 2> keys = [] {
      std::array<std::string, seats + 2> all;
      for (std::size_t i = 0; i < all.size(); ++i) all[i] = std::to_string(i);
      return all;
    }();
    return keys.at(part);
  }

  static auto action_of(Action actions, std::size_t player) {
    const Action own(actions, key_of(player));
    if constexpr (requires { Game::action_count; }) {
      return int{own.integers()[0]};
    } else if constexpr (requires(Game& game) { game.action_bounds(); }) {
      return own.floats();
    } else {
      return own;
    }
  }

  template <std::size_t... Player>
  static auto actions_of(Action actions, std::index_sequence<Player...> /*players*/) {
    return std::array{action_of(actions, Player)...};
  }

  [[nodiscard]] std::int32_t status_of([[maybe_unused]] int player) const {
    if constexpr (requires(Game& game) { game.has_left(0); }) {
      if (Game::has_left(player)) return KNURL_TERMINATED;
    }
    if constexpr (takes_turns) {
      return Game::player_to_move() == player ? KNURL_ACTS : KNURL_WAITS;
    } else if constexpr (requires(Game& game) { game.is_moving(0); }) {
      return Game::is_moving(player) ? KNURL_ACTS : KNURL_WAITS;
    } else {
      return KNURL_ACTS;
    }
  }

  std::array<float, seats> rewards_{};
  /// In one player's mask.
  int choices_ = static_cast<int>(detail::Layout(detail::action_space_of<Game>(*this)).mask_bytes);
};

#pragma GCC visibility pop

}  // namespace knurl::plugin
