#include "runners/tasks/agent_plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "agents/policy.hpp"
#include "core/host.hpp"
#include "core/text.hpp"
#include "envs/describe.hpp"
#include "envs/info_log.hpp"
#include "runners/config/defaults.hpp"
#include "runners/tasks/agent_defaults.hpp"
#include "runners/tasks/game_evaluator.hpp"
#include "runners/tasks/tasks.hpp"

namespace knurl {
namespace {

/// A picture in PyTorch's order would be taken for one that is 3 pixels high.
void check_channels(const NetPlan& net) {
  const LayerPlan& first = net.layers.front();
  const Shape& shape = net.input.shape;
  if (!std::holds_alternative<Conv2d>(first.options) || net.input.has_steps || shape.size() != 3) return;
  if (shape[0] > 4 || shape[1] <= 4 || shape[2] <= 4) return;
  throw OptionError("net.layers",
                    fmt::format("observations are {}, and a convolution takes the last axis for channels. If they come "
                                "first, begin with the layer channels_last; if not, with reshape: {{shape: {}}}",
                                shape, shape));
}

EnvSpec spec_of_stage(const EnvOptions& env, std::size_t stage, const LoadCallbacks& callbacks) try {
  return make_env(in_stage(env, stage), callbacks.should_stop)->spec();
} catch (const OptionError& error) {
  if (!error.key().starts_with("env.options")) throw;
  throw OptionError(fmt::format("env.curriculum.{}{}", stage, error.key().substr(3)), error.problem());
}

void check_stages(const std::vector<EnvSpec>& stages, const EnvSpec& spec) {
  for (std::size_t i = 0; i < stages.size(); ++i) {
    const EnvSpec& own = stages[i];
    if (own.signature() == spec.signature() && own.has_masks == spec.has_masks && own.info_names == spec.info_names &&
        own.plain_state == spec.plain_state) {
      continue;
    }
    throw OptionError(
        fmt::format("env.curriculum.{}.options", i),
        fmt::format("they give {}; expected the same spaces in every stage, {}", own.signature(), spec.signature()));
  }
}

std::string best_metric(const EvalOptions& eval, const EnvSpec& env) {
  std::vector<std::string> known{"mean_return", "min_return", "max_return"};
  if (env.is_game()) known.emplace_back("win_rate");
  for (const std::string& name : env.info_names) known.push_back("info/" + name);
  std::string metric = choose_best_by(eval, known);
  const bool is_info = metric.starts_with("info/");
  if (is_info && eval.best_is == BestIs::automatic && !folded(metric).ends_with("success")) {
    throw OptionError("eval.best_is",
                      fmt::format("is missing; expected lowest or highest, whichever is better for {}", metric));
  }
  if (!is_info && eval.best_is == BestIs::lowest) {
    throw OptionError("eval.best_is",
                      "found lowest, but an agent learns to raise its return; it is for a best_by of info/NAME");
  }
  return metric;
}

void check_players(const Experiment& experiment, const EnvSpec& spec, std::size_t ranks) {
  const auto refuse = [&](bool is_set, const char* key, const char* why) {
    if (is_set) throw OptionError(key, fmt::format(fmt::runtime(why), spec.id));
  };
  if (!spec.is_game()) {
    const char* why = "is for a game of several players, and {} is none; remove it";
    refuse(experiment.self_play.has_value(), "self_play", why);
    refuse(experiment.eval.opponent != "random", "eval.opponent", why);
    refuse(!experiment.eval.team.empty(), "eval.team", why);
    return;
  }
  const char* why = "cannot be combined with a game of several players, as {} is";
  const auto repeats = [](const Wrapper& one) { return std::holds_alternative<RepeatActions>(one); };
  refuse(!experiment.env.curriculum.empty(), "env.curriculum", why);
  refuse(!experiment.agent.demonstrations.empty(), "agent.demonstrations", why);
  refuse(std::holds_alternative<HindsightMemory>(experiment.memory), "memory.type", why);
  refuse(std::ranges::any_of(experiment.env.wrappers, repeats), "env.wrappers",
         "repeat_actions cannot be combined with a game, as {} is");
  refuse(ranks > 1, "env", "{} is a game of several players, which trains on one rank");
  refuse(experiment.self_play && spec.players.size() == 1, "self_play", "{} has only one player; remove it");
  const auto is_one_policy = [](const ExportOptions& one) { return one.format != ExportFormat::safetensors; };
  refuse(Game(spec).teams().size() > 1 && experiment.eval.team.empty() &&
             std::ranges::any_of(experiment.exports, is_one_policy),
         "exports", "each team of {} has its own policy; choose one with eval.team");
}

void settle_cores(Experiment& experiment, const EnvSpec& spec, std::size_t ranks) {
  if (ranks > 1) experiment.run.threads.default_to(1);
  if (experiment.run.overlap && (spec.is_game() || !algorithm_of(experiment.agent.type).has_replay)) {
    throw OptionError("run.overlap", "it needs one player and an agent with a replay, such as ddqn or sac");
  }
}

/// New goals and their rewards are worked out from what the replay holds.
void check_goals(const Experiment& experiment, const EnvSpec& spec) {
  if (!std::holds_alternative<HindsightMemory>(experiment.memory)) return;
  if (!spec.judges_goals) {
    throw OptionError("memory.type",
                      fmt::format("hindsight needs an environment that can judge any goal. {} needs a Dict "
                                  "with achieved_goal and desired_goal, and compute_reward, or in a plugin judge",
                                  spec.id));
  }
  const Overloaded keeps_goals{[](const NormalizeObservations& one) { return one.on_replay; },
                               [](const NormalizeRewards& one) { return one.on_replay; },
                               [](const RepeatActions&) { return false; }, [](const auto&) { return true; }};
  for (std::size_t i = 0; i < experiment.env.wrappers.size(); ++i) {
    if (std::visit(keeps_goals, experiment.env.wrappers[i])) continue;
    throw OptionError(
        fmt::format("env.wrappers.{}", i),
        "hindsight needs goals and rewards as they were; give a normalizer on_replay: true, and remove repeat_actions");
  }
}

/// Checks every team's agent, and returns the first's.
std::pair<Spaces, AgentPlan> plan_teams(const Experiment& experiment, const EnvSpec& spec, const Copies& copies,
                                        const TaskSetting& setting) {
  const AgentRecipe recipe = agent_recipe(experiment);
  const ActionForm form = algorithm_of(experiment.agent.type).action_form();
  const Team& team = *setting.team;
  const std::vector<Game::Team> teams = teams_of(spec);
  Spaces spaces;
  AgentPlan agent;
  double bytes = copies.bytes;
  for (auto own = teams.rbegin(); own != teams.rend(); ++own) {
    spaces =
        spaces_of(own->spec, Wrappers(own->spec, experiment.env.wrappers, form), copies.training * own->players.size());
    agent = plan_agent({spaces, recipe, team});
    const double past_selves = experiment.self_play ? static_cast<double>(experiment.self_play->pool) : 0;
    require_memory("self_play.pool", "this many past selves", past_selves * estimator_bytes(agent.nets.front()));
    check_fit({spaces, recipe, team}, agent, bytes);
    bytes += agent.memory_bytes;
    if (!setting.resumes) check_channels(agent.nets.front().net);
    if (experiment.eval.sample) {
      Policy(own->spec, experiment.env.wrappers, recipe).sample_from(Random(0, ""), "eval.sample");
    }
  }
  return {spaces, agent};
}

}  // namespace

DriverOptions driver_options(const Experiment& experiment, const EnvSpec& spec) {
  const Algorithm& algorithm = algorithm_of(experiment.agent.type);
  return {static_cast<std::size_t>(experiment.env.copies),
          experiment.env.max_episode_steps.value_or(spec.max_episode_steps),
          experiment.env.wrappers,
          true,
          algorithm.action_form(),
          experiment.agent.gamma,
          algorithm.has_replay};
}

/// Another build of a plugin may lay out its state otherwise.
bool persist_episodes(EnvDriver& env, const Archive& archive, const TaskPlan& plan, const LoadCallbacks& callbacks) {
  const auto code = static_cast<std::int64_t>(plan.sources.empty() ? 0 : stable_hash(plan.sources.begin()->second));
  std::int64_t saved_code = code;
  archive.number("code", saved_code);
  if (env.persist(archive, saved_code == code) || !archive.restoring()) return true;
  const char* cause = saved_code != code         ? "has changed"
                      : archive.has("log.steps") ? "did not repeat its open episodes from their seeds and actions"
                      : env.spec().plain_state   ? "had failed when the run was saved"
                                                 : "has no record of its open episodes";
  callbacks.note(fmt::format("{} {}, so it starts new episodes; all else is kept", env.spec().id, cause));
  return false;
}

std::optional<Metrics> checked_for(const std::string& best_by, std::optional<Metrics> scores) {
  if (!scores || scores->contains(best_by)) return scores;
  throw Error(fmt::format("eval.best_by is {}, and no evaluation episode's last step had it", best_by));
}

AgentTaskPlan plan_agent_task(Experiment& experiment, const TaskSetting& setting) {
  const LoadCallbacks& callbacks = setting.callbacks;
  const Team& team = *setting.team;
  if (python_source(experiment.env) || python_source(experiment.eval.env)) {
    experiment.env.working_folder.default_to(std::filesystem::current_path());
  }
  std::vector<EnvSpec> stages;
  stages.reserve(experiment.env.curriculum.size());
  for (std::size_t i = 0; i < experiment.env.curriculum.size(); ++i) {
    stages.push_back(spec_of_stage(experiment.env, i, callbacks));
  }
  std::optional<EnvSpec> other;
  if (experiment.eval.env != EnvOptions()) other = make_eval_env(experiment, callbacks.should_stop)->spec();
  std::unique_ptr<Env> env = make_env(experiment.env, callbacks.should_stop);
  const EnvSpec& spec = env->spec();
  const EnvSpec& eval_env = other ? *other : spec;
  if (eval_env.signature() != spec.signature()) {
    throw OptionError("eval.env", fmt::format("it has {}; training's has {}", eval_env.signature(), spec.signature()));
  }
  if (!spec.objection.empty() && !setting.resumes) throw OptionError("env", spec.objection);
  check_stages(stages, spec);
  check_players(experiment, spec, team.size());
  std::vector<std::string> notes = choose_agent_defaults(experiment, spec);
  settle_cores(experiment, spec, team.size());
  std::vector<std::string> defaults = defaulted_keys(experiment);
  experiment = with_all_given(std::move(experiment));
  check_goals(experiment, spec);
  const ActionForm form = algorithm_of(experiment.agent.type).action_form();
  const Wrappers wrappers(spec, experiment.env.wrappers, form);
  const Copies copies = count_copies(experiment, spec, eval_env, wrappers, Purpose::training);
  // The final evaluation must not be refused once training is done.
  std::ignore = count_copies(experiment, spec, eval_env, wrappers, Purpose::evaluation);
  std::ignore = InfoLog(spec, experiment.env.log_info);

  const AgentRecipe recipe = agent_recipe(experiment);
  const auto [spaces, agent] = plan_teams(experiment, spec, copies, setting);
  // With no evaluation in training, nothing else would find a wrong opponent before the final one.
  if (spec.is_game() && copies.evaluation == 0 &&
      (experiment.eval.opponent != "random" || !experiment.eval.team.empty())) {
    const GameEvaluator checked(experiment, make_eval_env(experiment, callbacks.should_stop), 1, callbacks);
  }
  for (const std::string& warning : agent.warnings) callbacks.warn(warning);
  if (experiment.train.steps < agent.first_update) {
    callbacks.warn(fmt::format("train.steps ({}) ends before the first update, with {}", experiment.train.steps.get(),
                               agent.first_update_cause));
  }
  std::ranges::copy(agent.notes, std::back_inserter(notes));
  const Sources sources = sources_of(experiment.env);
  TaskPlan plan{.title = fmt::format("{} on {}", algorithm_of(experiment.agent.type).title, spec.id),
                .net = agent.nets.front().net,
                .signature = spec.signature(),
                .backend = choose_backend(experiment.run, agent.nets.front()),
                .steps = experiment.train.steps,
                .stride = experiment.env.copies * static_cast<std::int64_t>(team.size()),
                .evaluate_every = experiment.eval.every_steps,
                .best_by = best_metric(experiment.eval, eval_env),
                .hashes = sources,
                .sources = sources,
                .env = spec,
                .notes = notes,
                .has_state_by_rank = true};
  plan.lower_is_better = experiment.eval.best_is == BestIs::lowest;
  plan.defaults = std::move(defaults);
  Recording demonstrations = read_demonstrations(experiment, spec, wrappers, callbacks);
  if (!demonstrations.rewards.empty()) {
    plan.hashes["agent.demonstrations"] = hash_of(demonstrations);
    plan.notes.push_back(fmt::format("Imitating {} episodes, of {} steps in all", demonstrations.episode_steps.size(),
                                     demonstrations.rewards.size()));
  }
  return {std::move(env), copies, spaces, std::move(plan), agent.nets.front().batch_size, std::move(demonstrations)};
}

}  // namespace knurl
