// A pool of the learner's past selves, as its opponents, and an Elo rating against them.
#pragma once

#include <deque>

#include "agents/games/controllers.hpp"
#include "knurl/agents/self_play.hpp"

namespace knurl {

[[nodiscard]] Section describe(SelfPlayOptions& options);

/// In the match, the learner is controller 0 of each team, and the members follow it.
class SelfPlay {
 public:
  using PolicyMaker = std::function<std::unique_ptr<Policy>(const EnvSpec& team)>;

  SelfPlay(const SelfPlayOptions& options, Match& match, std::size_t copies, PolicyMaker make_policy, Random random);

  /// Takes the place of the oldest, once the pool is full.
  void add_snapshot(NamedArrays weights);
  void choose_lineup(Match::Lineup lineup);
  void record(Match::Lineup lineup, std::span<const double> returns);
  void report(Metrics& metrics) const;
  /// `weights` are the learner's, for their names and shapes.
  void persist(const Archive& archive, const NamedArrays& weights);

 private:
  struct Member {
    NamedArrays weights;
    double rating = 0;
    std::deque<PolicyController> teams{};
  };

  void add_member();
  static void load(Member& member);

  SelfPlayOptions options_;
  Match& match_;
  std::size_t copies_;
  PolicyMaker make_policy_;
  Random random_;
  std::vector<Side> sides_;
  std::deque<Member> members_;
  std::int64_t snapshots_ = 0;
  double rating_ = 1200;
  // Counts of games. A rating means nothing unless what one player gains, the others lose.
  std::int64_t zero_sum_games_ = 0;
  std::int64_t other_games_ = 0;
};

}  // namespace knurl
