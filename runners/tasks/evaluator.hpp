// A policy in the environment that it is scored in.
#pragma once

#include <memory>

#include "agents/play.hpp"
#include "core/load_callbacks.hpp"
#include "knurl/runners/run.hpp"
#include "runners/store/checkpoints/saved_model.hpp"

namespace knurl {

/// Not yet open. Errors name `eval.env` where that is what was written.
[[nodiscard]] std::unique_ptr<Env> make_eval_env(const Experiment& experiment,
                                                 const std::function<bool()>& should_stop = {});

/// With no weights yet. Only a checkpoint from before format 3, which lacks the spaces, needs its environment started.
[[nodiscard]] std::unique_ptr<Policy> policy_of(const SavedModel& saved, const Experiment& experiment);

/// Of a game's model, that of one team: by default `eval.team`'s, or the only one. Any other model is as it is.
[[nodiscard]] SavedModel model_of_team(const SavedModel& saved, const Experiment& experiment,
                                       std::optional<std::size_t> team = {});

/// Plays an evaluation's episodes, whatever chooses the actions.
class Scorer {
 public:
  /// Opens `given`.
  Scorer(const Experiment& experiment, std::unique_ptr<Env> given, std::size_t copies, ActionForm form,
         LoadCallbacks callbacks);

  /// Returns nothing if `should_stop` says so first.
  [[nodiscard]] std::optional<Metrics> score_with(const Stepper& step, const Random& seeds,
                                                  const std::function<bool()>& should_stop);

  /// The environment has no time limit that Knurl knows of.
  const bool is_guarded;
  EnvDriver env;
  /// Of the last score.
  std::vector<EpisodeScore> episodes;

 private:
  std::size_t episodes_;
  InfoLog info_;
  LoadCallbacks callbacks_;
};

class Evaluator : public Scorer {
 public:
  Evaluator(const Experiment& experiment, std::unique_ptr<Env> given, std::size_t copies, LoadCallbacks callbacks);

  /// For `eval.sample`. `score` calls it.
  void seed_policy(const Random& seeds);
  [[nodiscard]] std::optional<Metrics> score(const Random& seeds, const std::function<bool()>& should_stop);

  Policy policy;

 private:
  bool samples_;
};

/// On other episodes than those that chose the best checkpoint. With no `saved`, the request's `policy` acts.
[[nodiscard]] std::optional<Evaluation> evaluate_agent(const SavedModel* saved, const Experiment& experiment,
                                                       const LoadCallbacks& callbacks, const EvalRequest& request = {});

}  // namespace knurl
