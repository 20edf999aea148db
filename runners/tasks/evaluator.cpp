#include "runners/tasks/evaluator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include "runners/config/defaults.hpp"
#include "runners/config/describe.hpp"
#include "runners/tasks/copies.hpp"

namespace knurl {
namespace {

/// An evaluation must end even where episodes need not. Atari ends its own by this frame.
constexpr std::int64_t endless_episode_cut = 108'000;

/// 0 if there is none.
std::int64_t time_limit(const Experiment& experiment, const EnvSpec& spec) {
  return experiment.eval.max_episode_steps.value_or(
      evaluation_env(experiment).max_episode_steps.value_or(spec.max_episode_steps));
}

}  // namespace

std::unique_ptr<Env> make_eval_env(const Experiment& experiment, const std::function<bool()>& should_stop) try {
  EnvOptions options = evaluation_env(experiment);
  if (experiment.eval.max_episode_steps) options.max_episode_steps = experiment.eval.max_episode_steps;
  if (!options.plugin.empty() && !exists(options.plugin)) {
    throw OptionError("env.plugin", options.plugin.string() + " does not exist; if it has moved, add env.plugin=PATH");
  }
  return make_env(options, should_stop);
} catch (const OptionError& error) {
  if (experiment.eval.env == EnvOptions()) throw;
  throw OptionError("eval." + error.key(), error.problem());
}

std::unique_ptr<Policy> policy_of(const SavedModel& saved, const Experiment& experiment) {
  const bool has_spaces = saved.provenance && saved.provenance->env;
  return std::make_unique<Policy>(has_spaces ? *saved.provenance->env : make_eval_env(experiment)->spec(),
                                  experiment.env.wrappers, agent_recipe(experiment));
}

Evaluator::Evaluator(const Experiment& experiment, std::unique_ptr<Env> given, std::size_t copies,
                     LoadCallbacks callbacks)
    : policy(given->spec(), experiment.env.wrappers, agent_recipe(experiment)),
      is_guarded(time_limit(experiment, policy.env) == 0),
      env(std::move(given), {copies, is_guarded ? endless_episode_cut : time_limit(experiment, policy.env),
                             experiment.env.wrappers, false, policy.wrappers.actions().form()}),
      samples_(experiment.eval.sample),
      episodes_(static_cast<std::size_t>(experiment.eval.episodes)),
      info_(policy.env, evaluation_env(experiment).log_info),
      callbacks_(std::move(callbacks)) {
  if (!policy.env.objection.empty()) callbacks_.warn(policy.env.objection);
}

void Evaluator::seed_policy(const Random& seeds) {
  if (samples_) policy.sample_from(seeds.branch(stable_hash("policy")), "eval.sample");
}

std::optional<Metrics> Evaluator::score(const Random& seeds, const std::function<bool()>& should_stop,
                                        bool is_random) try {
  seed_policy(seeds);
  episodes.clear();
  const auto keep = [this](const Episode& episode, std::span<const float> info) {
    episodes.push_back({episode.seed, episode.total_reward, episode.steps, info_.named(info)});
  };
  const ScoreRequest request{episodes_, seeds, is_guarded, &info_, keep};
  Random random = seeds.branch(stable_hash("random policy"));
  const auto draw = [&](std::span<float> actions) {
    env.wrappers().actions().draw(random, env.current().masks, actions);
  };
  std::optional<Metrics> metrics =
      is_random ? knurl::score(draw, env, request, should_stop) : knurl::score(policy, env, request, should_stop);
  if (metrics && metrics->contains("cut_episodes")) {
    callbacks_.warn(
        fmt::format("an evaluation cut an episode at {} steps, and began no other; set eval.max_episode_steps",
                    endless_episode_cut));
  }
  return metrics;
} catch (const OptionError&) {
  throw;
} catch (const EnvFailure& error) {
  throw EnvFailure(fmt::format("in an evaluation: {}", error.what()));
} catch (const Error& error) {
  throw Error(fmt::format("in an evaluation: {}", error.what()));
}

std::optional<Evaluation> evaluate_agent(const SavedModel* saved, const Experiment& experiment,
                                         const LoadCallbacks& callbacks) {
  std::unique_ptr<Env> env = make_eval_env(experiment, callbacks.should_stop);
  const EnvSpec& spec = env->spec();
  const Copies copies = count_copies(
      experiment, spec, spec,
      Wrappers(spec, experiment.env.wrappers, algorithm_of(experiment.agent.type).action_form()), Purpose::evaluation);
  Evaluator evaluator(experiment, std::move(env), copies.evaluation, callbacks);
  if (saved != nullptr) {
    saved->give_weights(spec.signature(), [&](const NamedArrays& weights) { evaluator.policy.set_weights(weights); });
  }
  const std::optional<Metrics> metrics =
      evaluator.score(Random(experiment.seed, "final evaluation"), callbacks.should_stop, saved == nullptr);
  if (!metrics) return std::nullopt;
  std::ranges::sort(evaluator.episodes, {}, &EpisodeScore::seed);
  return Evaluation{.metrics = *metrics,
                    .scored_on = fmt::format("new episodes from seed {}, which chose nothing", experiment.seed),
                    .episodes = std::move(evaluator.episodes),
                    .is_random = saved == nullptr};
}

}  // namespace knurl
