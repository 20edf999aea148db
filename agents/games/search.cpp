// An opponent for any turn-based game with plain state: minimax with alpha-beta pruning, on the game's own steps.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "agents/games/controllers.hpp"
#include "envs/random_player.hpp"

namespace knurl {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

class Search {
 public:
  Search(std::unique_ptr<Env> env, std::size_t depth)
      : env_(std::move(env)),
        spec_(env_->spec()),
        game_(spec_),
        result_(spec_, 1),
        actions_(spec_.action.bytes()),
        nodes_(depth + 1) {
    for (const Game::Team& team : game_.teams()) {
      if (team.spec.action.space().kind == Space::Kind::discrete) continue;
      throw InputError(fmt::format("a search needs each action to be one choice, and those of {} are not", spec_.id));
    }
    env_->open(1);
    Random random(0, "waiting");
    random_action(random, spec_.action, {}, actions_.data());
  }

  [[nodiscard]] std::int32_t choose(std::span<const std::uint8_t> state, std::span<const std::uint8_t> mask,
                                    std::size_t player, Random& random) {
    searcher_ = player;
    nodes_.front() = {{state.begin(), state.end()}, player, {{}, {mask.begin(), mask.end()}}};
    std::vector<std::int32_t> best;
    double best_value = -unbounded;
    for_each_move(0, [&](std::int32_t move) {
      const double value = value_of(0, move, 0, -unbounded, unbounded);
      if (value > best_value) best.clear();
      if (value >= best_value) best.push_back(move);
      best_value = std::max(best_value, value);
      return true;
    });
    return best.at(random.below(best.size()));
  }

 private:
  struct Node {
    std::vector<std::uint8_t> state;
    std::size_t mover = 0;
    Observations seen;
  };

  /// Until `use` returns false.
  void for_each_move(std::size_t ply, const auto& use) const {
    const Node& node = nodes_[ply];
    const Space& moves = game_.teams()[game_.team_of(node.mover)].spec.action.space();
    for (std::int32_t i = 0; i < moves.counts[0]; ++i) {
      const bool is_legal = node.seen.masks.empty() || node.seen.masks[static_cast<std::size_t>(i)] != 0;
      if (is_legal && !use(moves.starts[0] + i)) return;
    }
  }

  /// All that the searcher will have earned, if every other player tries to keep that low.
  double value_of(std::size_t ply, std::int32_t move, double earned, double least, double most) {
    env_->restore(nodes_[ply].state);
    game_.set_action(reinterpret_cast<const std::uint8_t*>(&move), nodes_[ply].mover, actions_.data());
    result_.clear();
    env_->step(actions_, result_);
    earned += game_.reward(result_.next.observations.data(), searcher_);
    if (result_.has_ended(0) || ++ply + 1 == nodes_.size()) return earned;

    Node& node = nodes_[ply];
    node.mover = find_mover();
    node.state.resize(spec_.state_bytes);
    env_->save(node.state);
    node.seen.observations.clear();
    node.seen.masks.clear();
    game_.append_view(result_.next, 0, node.mover, node.seen);
    const bool is_own = node.mover == searcher_;
    for_each_move(ply, [&](std::int32_t reply) {
      const double value = value_of(ply, reply, earned, least, most);
      is_own ? least = std::max(least, value) : most = std::min(most, value);
      return least < most;
    });
    return is_own ? least : most;
  }

  [[nodiscard]] std::size_t find_mover() const {
    std::size_t count = 0;
    std::size_t mover = 0;
    for (std::size_t player = 0; player < game_.players(); ++player) {
      if (game_.status(result_.next.observations.data(), player) != Game::Status::acts) continue;
      mover = player;
      ++count;
    }
    if (count != 1) {
      throw Error(fmt::format("a search needs players who take turns, and {} of {} move at once", count, spec_.id));
    }
    return mover;
  }

  std::unique_ptr<Env> env_;
  const EnvSpec& spec_;
  Game game_;
  StepResult result_;
  std::vector<std::uint8_t> actions_;
  /// From the root down to the move that is being tried.
  std::vector<Node> nodes_;
  std::size_t searcher_ = 0;
};

}  // namespace

Controller search_controller(EnvDriver& env, std::unique_ptr<Env> spare, std::size_t team, std::size_t depth,
                             Random& random) {
  return {
      [&env, &random, own = Game(env.spec()).teams()[team], search = std::make_shared<Search>(std::move(spare), depth)](
          const Turns& turns, std::span<std::uint8_t> actions) {
        const std::size_t bytes = env.spec().state_bytes;
        std::vector<std::uint8_t> states(env.copies() * bytes);
        env.save_states(states);
        for (std::size_t row = 0; row < turns.seats.size(); ++row) {
          const std::int32_t move = search->choose(row_of(states, turns.seats[row] / own.players.size(), bytes),
                                                   row_of(turns.seen.masks, row, own.spec.mask_bytes()),
                                                   own.players[turns.seats[row] % own.players.size()], random);
          std::memcpy(&actions[row * sizeof move], &move, sizeof move);
        }
      }};
}

}  // namespace knurl
