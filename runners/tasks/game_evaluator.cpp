#include "runners/tasks/game_evaluator.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/running_mean.hpp"
#include "runners/config/defaults.hpp"
#include "runners/tasks/opponents.hpp"

namespace knurl {
namespace {

using Returns = std::vector<std::vector<double>>;

/// The correlation of teammates' returns, over these games. It is NaN if no return varies.
double correlation_within(const Game& game, const Returns& games) {
  std::vector<double> means(game.players());
  for (const std::vector<double>& returns : games) {
    for (std::size_t i = 0; i < means.size(); ++i) {
      means[i] += (returns[i] - games[0][i]) / static_cast<double>(games.size());
    }
  }
  double products = 0;
  double squares = 0;
  for (const std::vector<double>& returns : games) {
    for (const Game::Team& team : game.teams()) {
      double sum = 0;
      double own = 0;
      for (const std::size_t player : team.players) {
        const double deviation = returns[player] - games[0][player] - means[player];
        sum += deviation;
        own += deviation * deviation;
      }
      products += sum * sum - own;
      squares += own * static_cast<double>(team.players.size() - 1);
    }
  }
  return squares > 0 ? products / squares : NAN;
}

}  // namespace

GameEvaluator::GameEvaluator(const Experiment& experiment, std::unique_ptr<Env> given, std::size_t copies,
                             const LoadCallbacks& callbacks)
    : Scorer(experiment, std::move(given), copies, ActionForm::elements, callbacks),
      experiment_(experiment),
      callbacks_(callbacks),
      numbers_(copies) {
  const Game& game = match.game;
  sides_ = sides_of(game, has_partners());
  if (!experiment.eval.team.empty()) {
    const std::size_t team = game.find_team(experiment.eval.team, "eval.team");
    std::erase_if(sides_, [&](const Side& side) { return game.team_of(side.front()) != team; });
  }
  for (std::size_t team = 0; team < game.teams().size(); ++team) {
    try {
      match.controllers[team] = {{},
                                 make_opponent(experiment.eval.opponent, experiment, env, team, random_, callbacks)};
    } catch (const InputError& error) {
      throw OptionError("eval.opponent", error.what());
    }
  }
  match.choose_lineup = [this](std::size_t copy, Match::Lineup lineup) {
    std::ranges::fill(lineup, 1);
    for (const std::size_t player : sides_[numbers_[copy] % sides_.size()]) lineup[player] = 0;
  };
}

/// Sharing a policy says nothing of sharing a goal, so some games of random moves are asked.
bool GameEvaluator::has_partners() {
  constexpr std::size_t enough_games = 32;
  constexpr std::size_t most_steps = 1000;
  const Game& game = match.game;
  const EvalOptions& eval = experiment_.eval;
  if (eval.teammates != Teammates::automatic) return eval.teammates == Teammates::partners;
  if (game.teams().size() == game.players() || (game.teams().size() == 1 && eval.opponent != "random")) return false;

  Returns games;
  bool moves_at_once = false;
  for (std::size_t team = 0; team < game.teams().size(); ++team) {
    match.controllers[team] = {
        {[&, draw = random_controller(game.teams()[team].spec, random_)](const Turns& turns, auto actions) {
          moves_at_once |= turns.seats.size() > env.copies();
          draw.act(turns, actions);
        }}};
  }
  match.on_end = [&](const Episode&, Match::Lineup, std::span<const double> returns) {
    games.emplace_back(returns.begin(), returns.end());
  };
  match.begin();
  env.start(Random(0, "teammates"));
  for (std::size_t step = 0; step < most_steps && games.size() < enough_games; ++step) match.step();
  match.on_end = nullptr;
  const double correlation = correlation_within(game, games);
  return std::isnan(correlation) ? moves_at_once : correlation > 0.3;
}

void GameEvaluator::set_weights(const NamedArrays& weights) {
  for (std::size_t team = 0; team < match.controllers.size(); ++team) {
    const Game::Team& own = match.game.teams()[team];
    if (team == policies.size()) {
      policies.emplace_back(std::make_unique<Policy>(own.spec, experiment_.env.wrappers, agent_recipe(experiment_)),
                            env.copies() * own.players.size());
    }
    policies[team].policy->set_weights(weights_of_team(weights, team));
    match.controllers[team].front() = policies[team].controller();
  }
}

void GameEvaluator::play_as(const std::string& name) {
  for (std::size_t team = 0; team < match.controllers.size(); ++team) {
    match.controllers[team].front() = make_opponent(name, experiment_, env, team, random_, callbacks_);
  }
}

void GameEvaluator::begin(const Random& seeds) {
  random_ = seeds.branch(stable_hash("opponent"));
  for (std::size_t team = 0; experiment_.eval.sample && team < policies.size(); ++team) {
    policies[team].policy->sample_from(seeds.branch(stable_hash("policy")).branch(team), "eval.sample");
  }
  for (std::size_t copy = 0; copy < numbers_.size(); ++copy) numbers_[copy] = copy;
  match.on_end = nullptr;
  match.begin();
}

std::optional<Metrics> GameEvaluator::score(const Random& seeds, const std::function<bool()>& should_stop) {
  begin(seeds);
  const Game& game = match.game;
  std::vector<Episode> ended;
  std::map<std::uint64_t, Metrics> by_seed;
  match.on_end = [&](const Episode& episode, Match::Lineup, std::span<const double> returns) {
    const Side& side =
        sides_[std::exchange(numbers_[episode.copy], numbers_[episode.copy] + numbers_.size()) % sides_.size()];
    ended.emplace_back(episode).total_reward = mean_of(side, returns);
    Metrics& own = by_seed[episode.seed] = {{"seat", static_cast<double>(side.front())}};
    if (side.size() < game.players()) own["result"] = result_of(side, returns);
  };
  const auto step = [&] {
    ended.clear();
    match.step();
    return std::span<const Episode>(ended);
  };
  std::optional<Metrics> metrics = score_with(step, seeds, should_stop);
  if (!metrics) return metrics;

  std::map<std::string, RunningMean> means;
  for (EpisodeScore& episode : episodes) {
    const Metrics& own = by_seed.at(episode.seed);
    episode.info.insert(own.begin(), own.end());
    const std::size_t team = game.team_of(static_cast<std::size_t>(own.at("seat")));
    if (game.teams().size() > 1) means["mean_return/" + game.teams()[team].name].add(episode.total_reward);
    if (!own.contains("result")) continue;
    for (const auto& [name, result] :
         {std::pair("win_rate", 1.0), std::pair("draw_rate", 0.5), std::pair("loss_rate", 0.0)}) {
      means[name].add(own.at("result") == result ? 1 : 0);
    }
  }
  for (auto& [name, mean] : means) mean.move_to(*metrics, name);
  return metrics;
}

}  // namespace knurl
