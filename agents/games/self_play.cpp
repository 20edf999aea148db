#include "agents/games/self_play.hpp"

#include <algorithm>
#include <cmath>

namespace knurl {

Section describe(SelfPlayOptions& options) {
  return {.fields = [&options] {
    return Options{{"pool", &options.pool, "How many past selves are kept as opponents", at_least(1).up_to(1000)},
                   {"snapshot_every_steps", &options.snapshot_every_steps,
                    "Steps between additions to them; by default, a twentieth of the budget", at_least(1)},
                   {"latest_share", &options.latest_share,
                    "The share of games in which the latest policy has every seat", at_least(0).up_to(1)}};
  }};
}

SelfPlay::SelfPlay(const SelfPlayOptions& options, Match& match, std::size_t copies, PolicyMaker make_policy,
                   Random random)
    : options_(options),
      match_(match),
      copies_(copies),
      make_policy_(std::move(make_policy)),
      random_(random),
      sides_(sides_of(match.game, match.game.teams().size() > 1)) {}

void SelfPlay::add_member() {
  Member& member = members_.emplace_back();
  for (const Game::Team& team : match_.game.teams()) {
    PolicyController& own = member.teams.emplace_back(make_policy_(team.spec), copies_ * team.players.size());
    const auto act = [this, &own](const Turns& turns, std::span<std::uint8_t> actions) {
      // A policy that always took its best action would play only a few different games.
      if (own.policy->can_sample()) own.policy->sample_from(random_.branch(random_.next()), "");
      own.act(turns, actions);
    };
    match_.controllers[member.teams.size() - 1].push_back({act});
  }
}

void SelfPlay::load(Member& member) {
  for (std::size_t team = 0; team < member.teams.size(); ++team) {
    member.teams[team].policy->set_weights(weights_of_team(member.weights, team));
  }
}

void SelfPlay::add_snapshot(NamedArrays weights) {
  if (snapshots_ < options_.pool) add_member();
  Member& member = members_[static_cast<std::size_t>(snapshots_++ % options_.pool)];
  member.weights = std::move(weights);
  member.rating = rating_;
  load(member);
}

void SelfPlay::choose_lineup(Match::Lineup lineup) {
  if (members_.empty() || random_.uniform() < options_.latest_share) return;
  std::ranges::fill(lineup, static_cast<std::int32_t>(1 + random_.below(members_.size())));
  for (const std::size_t player : sides_[random_.below(sides_.size())]) lineup[player] = 0;
}

void SelfPlay::record(Match::Lineup lineup, std::span<const double> returns) {
  // A run has thousands of games for each snapshot, so each moves the rating little.
  constexpr double points = 2;
  double sum = 0;
  double size = 0;
  for (const double own : returns) {
    sum += own;
    size += std::abs(own);
  }
  if (size > 0) ++(std::abs(sum) <= 1e-4 * size ? zero_sum_games_ : other_games_);

  const std::int32_t rival = std::ranges::max(lineup);
  if (rival == 0) return;
  const Side& side = *std::ranges::find_if(sides_, [&](const Side& one) { return lineup[one.front()] == 0; });
  const double lead = rating_ - members_[static_cast<std::size_t>(rival - 1)].rating;
  // With more than two sides, it counts against the mean of the others, so that an equal expects a half.
  std::vector<double> both{mean_of(side, returns), 0};
  both[1] = (sum - both[0] * static_cast<double>(side.size())) / static_cast<double>(returns.size() - side.size());
  rating_ += points * (result_of({0}, both) - 1 / (1 + std::pow(10, -lead / 400)));
}

void SelfPlay::report(Metrics& metrics) const {
  metrics["pool"] = static_cast<double>(members_.size());
  if (zero_sum_games_ > 0 && other_games_ == 0) metrics["rating"] = rating_;
}

void SelfPlay::persist(const Archive& archive, const NamedArrays& weights) {
  random_.persist(archive.part("random"));
  archive.number("snapshots", snapshots_);
  archive.number("rating", rating_);
  archive.number("zero_sum_games", zero_sum_games_);
  archive.number("other_games", other_games_);
  while (std::ssize(members_) < std::min(snapshots_, options_.pool)) add_member();
  for (std::size_t index = 0; index < members_.size(); ++index) {
    const Archive own = archive.part(std::to_string(index));
    Member& member = members_[index];
    own.number("rating", member.rating);
    if (archive.restoring()) member.weights = weights;
    own.part("weights").arrays(member.weights);
    if (archive.restoring()) load(member);
    for (std::size_t team = 0; team < member.teams.size(); ++team) {
      member.teams[team].persist(own.part(std::to_string(team)));
    }
  }
}

}  // namespace knurl
