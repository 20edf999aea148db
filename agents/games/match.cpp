#include "agents/games/match.hpp"

#include <algorithm>
#include <cmath>

#include "envs/random_player.hpp"

namespace knurl {

std::vector<Side> sides_of(const Game& game, bool by_team) {
  std::vector<Side> sides(by_team ? game.teams().size() : game.players());
  for (std::size_t player = 0; player < game.players(); ++player) {
    sides[by_team ? game.team_of(player) : player].push_back(player);
  }
  return sides;
}

double mean_of(const Side& side, std::span<const double> returns) {
  double sum = 0;
  for (const std::size_t player : side) sum += returns[player];
  return sum / static_cast<double>(side.size());
}

double result_of(const Side& side, std::span<const double> returns) {
  double rival = -std::numeric_limits<double>::infinity();
  for (std::size_t player = 0; player < returns.size(); ++player) {
    if (std::ranges::count(side, player) == 0) rival = std::max(rival, returns[player]);
  }
  const double own = mean_of(side, returns);
  return std::abs(own - rival) <= 1e-6 * std::abs(own) ? 0.5 : own > rival ? 1 : 0;
}

Match::Match(EnvDriver& env)
    : game(env.spec()),
      controllers(game.teams().size()),
      env_(env),
      turns_(game.teams().size()),
      actions_(env.copies() * env.spec().action.bytes()),
      lineups_(env.copies() * game.players()),
      has_moved_(lineups_.size()),
      earned_(lineups_.size()),
      returns_(lineups_.size()) {
  // Those of players who wait are ignored, but must be in their spaces.
  Random random(0, "waiting");
  for (std::size_t first = 0; first < actions_.size(); first += env.spec().action.bytes()) {
    random_action(random, env.spec().action, {}, &actions_[first]);
  }
}

void Match::begin() {
  for (std::size_t copy = 0; copy < env_.copies(); ++copy) begin_episode(copy);
}

void Match::begin_episode(std::size_t copy) {
  const auto clear = [&](auto& list) { std::ranges::fill(row_of(list, copy, game.players()), 0); };
  clear(lineups_);
  clear(has_moved_);
  clear(earned_);
  clear(returns_);
  if (choose_lineup) choose_lineup(copy, row_of(lineups_, copy, game.players()));
}

void Match::add_turn(const Observations& all, std::size_t copy, std::size_t player, Game::Status status) {
  const std::size_t index = copy * game.players() + player;
  const std::size_t team = game.team_of(player);
  turns_[team].resize(controllers[team].size());
  Turns& turns = turns_[team].at(static_cast<std::size_t>(lineups_[index]));
  turns.seats.push_back(game.seat_of(copy, player));
  turns.is_first.push_back(std::exchange(has_moved_[index], status == Game::Status::acts ? 1 : 0) == 0 ? 1 : 0);
  turns.rewards.push_back(static_cast<float>(std::exchange(earned_[index], 0)));
  turns.statuses.push_back(status);
  game.append_view(all, copy, player, turns.seen);
}

void Match::hand_out(const auto& use) {
  for (std::size_t team = 0; team < turns_.size(); ++team) {
    for (std::size_t number = 0; number < turns_[team].size(); ++number) {
      Turns& turns = turns_[team][number];
      if (turns.seats.empty()) continue;
      use(game.teams()[team], controllers[team][number], turns);
      [](auto&... lists) { (lists.clear(), ...); }(turns.seats, turns.is_first, turns.rewards, turns.statuses,
                                                   turns.seen.observations, turns.seen.masks);
    }
  }
}

void Match::step() {
  const EnvSpec& spec = env_.spec();
  for (std::size_t copy = 0; copy < env_.copies(); ++copy) {
    const std::uint8_t* row = &env_.current().observations[copy * spec.observation.bytes()];
    for (std::size_t player = 0; player < game.players(); ++player) {
      if (game.status(row, player) == Game::Status::acts) add_turn(env_.current(), copy, player, Game::Status::acts);
    }
  }
  hand_out([&](const Game::Team& team, const Controller& controller, const Turns& turns) {
    const std::size_t bytes = team.spec.action.bytes();
    own_actions_.resize(turns.seats.size() * bytes);
    controller.act(turns, own_actions_);
    for (std::size_t i = 0; i < turns.seats.size(); ++i) {
      const std::size_t copy = turns.seats[i] / team.players.size();
      game.set_action(&own_actions_[i * bytes], team.players[turns.seats[i] % team.players.size()],
                      &actions_[copy * spec.action.bytes()]);
    }
  });
  // A log of actions is replayed only if every part of each was legal.
  for (std::size_t copy = 0; spec.has_masks && !spec.plain_state && copy < env_.copies(); ++copy) {
    spec.action.make_legal(row_of(env_.current().masks, copy, spec.mask_bytes()),
                           &actions_[copy * spec.action.bytes()]);
  }
  env_.step(actions_);
  take_results();
}

void Match::take_results() {
  using enum Game::Status;
  const StepResult& result = env_.result();
  for (std::size_t copy = 0, index = 0; copy < env_.copies(); ++copy) {
    const std::uint8_t* row = &result.next.observations[copy * env_.spec().observation.bytes()];
    for (std::size_t player = 0; player < game.players(); ++player, ++index) {
      earned_[index] += game.reward(row, player);
      returns_[index] += game.reward(row, player);
      Game::Status status = game.status(row, player);
      if (status == waits || status == acts) {
        if (!result.has_ended(copy)) continue;
        status = result.terminated[copy] != 0 ? terminated : status == acts ? truncated : waits;
      }
      if (has_moved_[index] != 0) add_turn(result.next, copy, player, status);
    }
  }
  hand_out([](const Game::Team&, const Controller& controller, const Turns& turns) {
    if (controller.finish) controller.finish(turns);
  });
  for (const Episode& episode : env_.ended()) {
    if (on_end) {
      on_end(episode, row_of(lineups_, episode.copy, game.players()), row_of(returns_, episode.copy, game.players()));
    }
    begin_episode(episode.copy);
  }
}

void Match::persist(const Archive& archive) {
  archive.array("lineups", lineups_);
  archive.array("has_moved", has_moved_);
  archive.array("earned", earned_);
  archive.array("returns", returns_);
}

}  // namespace knurl
