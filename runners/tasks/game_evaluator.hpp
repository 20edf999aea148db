// A game's policies against a fixed opponent. They take each side in turn.
#pragma once

#include <deque>

#include "agents/games/controllers.hpp"
#include "runners/tasks/evaluator.hpp"

namespace knurl {

class GameEvaluator : public Scorer {
 public:
  /// Opens `given`. Throws OptionError.
  GameEvaluator(const Experiment& experiment, std::unique_ptr<Env> given, std::size_t copies,
                const LoadCallbacks& callbacks);

  /// Of all teams.
  void set_weights(const NamedArrays& weights);
  /// In place of the policies: anything that `eval.opponent` takes.
  void play_as(const std::string& name);

  /// Readies the match for the episodes that the driver is about to start.
  void begin(const Random& seeds);
  [[nodiscard]] std::optional<Metrics> score(const Random& seeds, const std::function<bool()>& should_stop);
  /// The policies' side in the first episode.
  [[nodiscard]] const Side& first_side() const { return sides_.front(); }

  /// Controller 0 of each team is its policy, and 1 the opponent.
  Match match{env};
  std::deque<PolicyController> policies;

 private:
  [[nodiscard]] bool has_partners();

  Experiment experiment_;
  LoadCallbacks callbacks_;
  Random random_{0, ""};
  std::vector<Side> sides_;
  /// For each copy, the number of its episode among those of all copies.
  std::vector<std::size_t> numbers_;
};

}  // namespace knurl
