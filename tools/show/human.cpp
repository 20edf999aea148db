// A person against a policy, in a terminal. The person sees what a policy in that seat would, and no more.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>

#include "runners/store/saved_config.hpp"
#include "runners/tasks/game_evaluator.hpp"
#include "tools/show/show.hpp"

namespace knurl::show {
namespace {

using Print = std::function<void(const std::string&)>;

/// Planes of zeros and ones, as a board with a letter for each plane.
class BoardText {
 public:
  /// A plane that is mostly set in `first` is taken for the empty cells, or for whose turn it is.
  BoardText(const Shape& shape, std::span<const float> first)
      : has_planes_last_(shape[2] <= std::min(shape[0], shape[1]) && shape[2] < shape[0]),
        rows_(shape[has_planes_last_ ? 0 : 1]),
        columns_(shape[has_planes_last_ ? 1 : 2]),
        letters_(shape[has_planes_last_ ? 2 : 0], ' ') {
    std::string_view unused = "XOABCDEFGHJKLMNPQRSTUVWYZ";
    for (std::size_t plane = 0; plane < letters_.size() && !unused.empty(); ++plane) {
      std::size_t set = 0;
      for (std::size_t cell = 0; cell < rows_ * columns_; ++cell) set += at(first, cell, plane) ? 1 : 0;
      if (2 * set <= rows_ * columns_) letters_[plane] = std::exchange(unused, unused.substr(1)).front();
    }
  }

  /// Where there is a move for each cell or for each column, it shows their numbers.
  [[nodiscard]] std::string of(std::span<const float> numbers, const Space& moves) const {
    const auto count = static_cast<std::size_t>(moves.counts[0]);
    const auto number = [&](std::size_t move) {
      return std::to_string(moves.starts[0] + static_cast<std::int32_t>(move));
    };
    std::string text;
    for (std::size_t cell = 0; cell < rows_ * columns_; ++cell) {
      std::string mark = count == rows_ * columns_ ? number(cell) : ".";
      for (std::size_t plane = 0; plane < letters_.size(); ++plane) {
        if (letters_[plane] != ' ' && at(numbers, cell, plane)) mark = letters_[plane];
      }
      text += fmt::format("{:>3}{}", mark, (cell + 1) % columns_ == 0 ? "\n" : "");
    }
    for (std::size_t move = 0; count == columns_ && move < count; ++move) {
      text += fmt::format("{:>3}{}", number(move), move + 1 == count ? "\n" : "");
    }
    return text;
  }

 private:
  [[nodiscard]] bool at(std::span<const float> numbers, std::size_t cell, std::size_t plane) const {
    return numbers[has_planes_last_ ? cell * letters_.size() + plane : plane * rows_ * columns_ + cell] != 0;
  }

  bool has_planes_last_;
  std::size_t rows_;
  std::size_t columns_;
  std::string letters_;
};

class Person {
 public:
  Person(const EnvSpec& team, std::istream& in, const Print& print) : spec_(team), in_(in), print_(print) {}

  void show(const Turns& turns) {
    for (const Leaf& leaf : spec_.observation.leaves()) {
      if (leaf.name == "action_mask") continue;
      std::vector<float> numbers(leaf.elements);
      for (std::size_t i = 0; i < numbers.size(); ++i) {
        numbers[i] = static_cast<float>(leaf.number(turns.seen.observations.data(), i));
      }
      if (leaf.space.shape.size() == 3 &&
          std::ranges::all_of(numbers, [](float one) { return one == 0 || one == 1; })) {
        print_(
            "\n" +
            boards_.try_emplace(leaf.name, leaf.space.shape, numbers).first->second.of(numbers, spec_.action.space()));
      } else {
        print_(fmt::format("{}: {:.4g}\n", leaf.name.empty() ? "You see" : leaf.name, fmt::join(numbers, " ")));
      }
    }
  }

  [[nodiscard]] std::int32_t ask(const Turns& turns) {
    const Space& moves = spec_.action.space();
    std::vector<std::string> legal;
    for (std::int32_t i = 0; i < moves.counts[0]; ++i) {
      if (turns.seen.masks.empty() || turns.seen.masks[static_cast<std::size_t>(i)] != 0) {
        legal.push_back(std::to_string(moves.starts[0] + i));
      }
    }
    for (std::string word;;) {
      print_(fmt::format("Your move ({}): ", fmt::join(legal, " ")));
      if (!(in_ >> word)) throw InputError("the input ended before the game did");
      if (std::ranges::count(legal, word) > 0) return std::stoi(word);
      print_(fmt::format("{} is no legal move.\n", quote(word)));
    }
  }

 private:
  const EnvSpec& spec_;
  std::istream& in_;
  const Print& print_;
  std::map<std::string, BoardText> boards_;
};

double play_seat(GameEvaluator& table, std::size_t seat, const Random& seeds, std::istream& in, const Print& print) {
  Match& match = table.match;
  const std::size_t own_team = match.game.team_of(seat);
  Person person(match.game.teams()[own_team].spec, in, print);
  match.controllers[own_team].back() = {[&](const Turns& turns, std::span<std::uint8_t> action) {
                                          person.show(turns);
                                          const std::int32_t move = person.ask(turns);
                                          std::memcpy(action.data(), &move, sizeof move);
                                        },
                                        [&](const Turns& turns) { person.show(turns); }};
  // They are told after the step, as moves that are made at once must stay secret until then.
  std::string moves;
  for (std::size_t team = 0; team < match.controllers.size(); ++team) {
    match.controllers[team].front().act = [&, team](const Turns& turns, std::span<std::uint8_t> actions) {
      table.policies[team].act(turns, actions);
      const Game::Team& own = match.game.teams()[team];
      for (std::size_t row = 0; row < turns.seats.size(); ++row) {
        std::vector<float> numbers;
        own.spec.action.append_numbers(&actions[row * own.spec.action.bytes()], numbers);
        moves += fmt::format("Player {} plays {:.4g}.\n", own.players[turns.seats[row]], fmt::join(numbers, " "));
      }
    };
  }
  match.choose_lineup = [&](std::size_t, Match::Lineup lineup) { lineup[seat] = 1; };
  table.begin(seeds);
  std::vector<double> returns;
  match.on_end = [&](const knurl::Episode&, Match::Lineup, std::span<const double> all) {
    returns.assign(all.begin(), all.end());
  };
  for (table.env.start(seeds); returns.empty(); print(std::exchange(moves, ""))) match.step();
  const double result = result_of({seat}, returns);
  print(fmt::format("{} The returns are {:.6g}.\n",
                    result == 1   ? "You win."
                    : result == 0 ? "You lose."
                                  : "It is a draw.",
                    fmt::join(returns, ", ")));
  return returns[seat];
}

}  // namespace

double play_human(const std::filesystem::path& run, const EvalRequest& request, std::int64_t seat, std::istream& in,
                  const Print& print) {
  double total = 0;
  use_saved_config(run, request.overrides, request.extensions, [&](Experiment experiment) {
    std::unique_ptr<Env> env = experiment.task == TaskType::agent ? make_eval_env(experiment) : nullptr;
    if (!env || !env->spec().is_game()) {
      throw InputError(run.string() + " was not trained on a game of several players");
    }
    experiment.eval.opponent = "random";
    experiment.eval.teammates = Teammates::rivals;
    GameEvaluator table(experiment, std::move(env), 1, {});
    const Game& game = table.match.game;
    const auto own = static_cast<std::size_t>(seat);
    if (own >= game.players()) {
      throw InputError(fmt::format("--seat: found {}; expected 0 to {}", seat, game.players() - 1));
    }
    if (game.teams()[game.team_of(own)].spec.action.space().kind != Space::Kind::discrete) {
      throw InputError("--human needs a game in which each move is one choice");
    }
    SavedModel(run, request.checkpoint).give_weights(table.env.spec().signature(), [&](const NamedArrays& weights) {
      table.set_weights(weights);
    });
    // Without a seed, each game is dealt anew.
    total = play_seat(table, own, request.seed ? Random(*request.seed, "play") : Random(0, random_token()), in, print);
  });
  return total;
}

}  // namespace knurl::show
