#include "runners/tasks/evaluator.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "agents/games/controllers.hpp"
#include "core/files.hpp"
#include "envs/remote/python_helpers.hpp"
#include "runners/config/defaults.hpp"
#include "runners/config/describe.hpp"
#include "runners/store/outputs.hpp"
#include "runners/tasks/copies.hpp"
#include "runners/tasks/demonstrations.hpp"
#include "runners/tasks/game_evaluator.hpp"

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

SavedModel model_of_team(const SavedModel& saved, const Experiment& experiment, std::optional<std::size_t> team) {
  if (!saved.provenance || !saved.provenance->env || !saved.provenance->env->is_game()) return saved;
  const Game game(*saved.provenance->env);
  if (!team && !experiment.eval.team.empty()) team = game.find_team(experiment.eval.team, "eval.team");
  if (!team && game.teams().size() > 1) {
    throw InputError(fmt::format("each team has its own policy; choose one, as with eval.team={}",
                                 for_shell(game.teams().back().name)));
  }
  if (team >= game.teams().size()) throw InputError("it has too few teams");
  SavedModel own = saved;
  own.model.arrays = weights_of_team(saved.model.arrays, team.value_or(0));
  own.signature = own.provenance->env.emplace(game.teams()[team.value_or(0)].spec).signature();
  return own;
}

Scorer::Scorer(const Experiment& experiment, std::unique_ptr<Env> given, std::size_t copies, ActionForm form,
               LoadCallbacks callbacks)
    : is_guarded(time_limit(experiment, given->spec()) == 0),
      env([&] {
        const std::int64_t limit = is_guarded ? endless_episode_cut : time_limit(experiment, given->spec());
        return EnvDriver(std::move(given), {copies, limit, experiment.env.wrappers, false, form});
      }()),
      episodes_(static_cast<std::size_t>(experiment.eval.episodes)),
      info_(env.spec(), evaluation_env(experiment).log_info),
      callbacks_(std::move(callbacks)) {
  if (!env.spec().objection.empty()) callbacks_.warn(env.spec().objection);
}

std::optional<Metrics> Scorer::score_with(const Stepper& step, const Random& seeds,
                                          const std::function<bool()>& should_stop) try {
  episodes.clear();
  const auto keep = [this](const Episode& episode, std::span<const float> info) {
    episodes.push_back({episode.seed, episode.total_reward, episode.steps, info_.named(info)});
  };
  std::optional<Metrics> metrics = score(step, env, {episodes_, seeds, is_guarded, &info_, keep}, should_stop);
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

Evaluator::Evaluator(const Experiment& experiment, std::unique_ptr<Env> given, std::size_t copies,
                     LoadCallbacks callbacks)
    : Scorer(experiment, std::move(given), copies, algorithm_of(experiment.agent.type).action_form(),
             std::move(callbacks)),
      policy(env.spec(), experiment.env.wrappers, agent_recipe(experiment)),
      samples_(experiment.eval.sample) {}

void Evaluator::seed_policy(const Random& seeds) {
  if (samples_) policy.sample_from(seeds.branch(stable_hash("policy")), "eval.sample");
}

std::optional<Metrics> Evaluator::score(const Random& seeds, const std::function<bool()>& should_stop) {
  seed_policy(seeds);
  return score_with(stepper_of(chooser_of(policy, env), env), seeds, should_stop);
}

std::optional<Evaluation> evaluate_agent(const SavedModel* saved, const Experiment& experiment,
                                         const LoadCallbacks& callbacks, const EvalRequest& request) {
  const bool has_rule = saved == nullptr && request.policy != "random";
  if (has_rule && request.policy.find(".py:") == std::string::npos) {
    throw InputError(fmt::format("--policy: found {}; expected random or file.py:function", quote(request.policy)));
  }
  if (!request.record.empty()) check_output(request.record, has_maker_mark);
  std::unique_ptr<Env> env = make_eval_env(experiment, callbacks.should_stop);
  const EnvSpec spec = env->spec();
  const ActionForm form = saved != nullptr ? algorithm_of(experiment.agent.type).action_form() : ActionForm::elements;
  const std::size_t copies =
      count_copies(experiment, spec, spec, Wrappers(spec, experiment.env.wrappers, form), Purpose::evaluation)
          .evaluation;
  if (spec.is_game() && !request.record.empty()) {
    throw InputError("a game's episodes cannot be recorded; leave --record out");
  }
  auto watched = std::make_unique<Recorder>(std::move(env), !request.record.empty());
  Recorder& recorder = *watched;

  const Random seeds(experiment.seed, "final evaluation");
  const auto finish = [&](Scorer& scorer, const std::optional<Metrics>& metrics) -> std::optional<Evaluation> {
    if (!metrics) return std::nullopt;
    std::ranges::sort(scorer.episodes, {}, &EpisodeScore::seed);
    for (const EpisodeScore& episode : scorer.episodes) recorder.keep(episode.seed);
    if (!request.record.empty()) write_recording(request.record, recorder.kept, spec);
    return Evaluation{.metrics = *metrics,
                      .scored_on = fmt::format("new episodes from seed {}, which chose nothing", experiment.seed),
                      .episodes = std::move(scorer.episodes),
                      .policy = request.policy};
  };
  if (spec.is_game()) {
    GameEvaluator evaluator(experiment, std::move(watched), copies, callbacks);
    if (saved == nullptr) evaluator.play_as(has_rule ? path_from(".", request.policy).string() : request.policy);
    if (saved != nullptr) {
      saved->give_weights(spec.signature(), [&](const NamedArrays& weights) { evaluator.set_weights(weights); });
    }
    return finish(evaluator, evaluator.score(seeds, callbacks.should_stop));
  }
  if (saved != nullptr) {
    Evaluator evaluator(experiment, std::move(watched), copies, callbacks);
    saved->give_weights(spec.signature(), [&](const NamedArrays& weights) { evaluator.policy.set_weights(weights); });
    return finish(evaluator, evaluator.score(seeds, callbacks.should_stop));
  }

  // A rule acts in the environment's own terms.
  Experiment plain = experiment;
  if (has_rule) {
    std::erase_if(plain.env.wrappers.get(),
                  [](const Wrapper& one) { return !std::holds_alternative<BoundActions>(one); });
  }
  const Rule rule =
      has_rule ? start_rule(path_from(".", request.policy).string(), experiment.env, spec, callbacks.should_stop)
               : Rule();
  Scorer scorer(plain, std::move(watched), copies, form, callbacks);
  const ActionMap& map = scorer.env.wrappers().actions();
  Random random = seeds.branch(stable_hash("random policy"));
  const auto choose = [&](std::span<float> actions) {
    if (!rule) return map.draw(random, scorer.env.current().masks, actions);
    const std::vector<float> numbers = rule(recorder.latest());
    for (std::size_t copy = 0; copy < copies; ++copy) {
      map.nearest(row_of(numbers, copy, map.width()), row_of(actions, copy, map.width()));
    }
  };
  return finish(scorer, scorer.score_with(stepper_of(choose, scorer.env), seeds, callbacks.should_stop));
}

}  // namespace knurl
