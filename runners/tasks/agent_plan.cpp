#include "runners/tasks/agent_plan.hpp"

#include <fmt/format.h>

#include <tuple>

#include "agents/play.hpp"
#include "agents/recipe.hpp"
#include "core/cadence.hpp"
#include "core/checksum.hpp"
#include "core/files.hpp"
#include "envs/info_log.hpp"
#include "runners/config/describe.hpp"

namespace knurl {
namespace {

/// An evaluation must end even where episodes need not.
constexpr std::int64_t endless_episode_cut = 10'000;
constexpr std::int64_t few_copies = 8;

std::vector<std::string> warnings_for(const Experiment& experiment, std::size_t ranks) {
  const AgentOptions& agent = experiment.agent;
  const std::int64_t budget = experiment.train.steps;
  std::vector<std::string> notes;
  const auto ends_early = [&](const std::string& cause) {
    notes.push_back(fmt::format("warning: train.steps ({}) ends before the first update, with {}", budget, cause));
  };
  if (agent.type == AgentType::pqn) {
    const std::int64_t copies = experiment.env.copies * static_cast<std::int64_t>(ranks);
    if (budget <= copies * (agent.rollout_steps - 1)) {
      ends_early(fmt::format("agent.rollout_steps {} and {} copies", agent.rollout_steps, copies));
    }
    if (copies < few_copies) {
      notes.push_back(fmt::format("warning: PQN needs many copies, and env.copies is {}", copies));
    }
    if (std::get<UniformMemory>(experiment.memory).capacity != UniformMemory().capacity) {
      notes.emplace_back("memory is not used, as PQN has no replay");
    }
  } else if (times_due(agent.learn_every_steps, agent.warmup_steps, budget) == 0) {
    ends_early(
        fmt::format("agent.warmup_steps {} and learn_every_steps {}", agent.warmup_steps, agent.learn_every_steps));
  }
  const auto* huber = std::get_if<Huber>(&experiment.loss);
  if (!std::holds_alternative<NoDistribution>(agent.distribution) &&
      (huber == nullptr || huber->delta != Huber().delta)) {
    notes.emplace_back("loss is not used, as agent.distribution has its own");
  }
  return notes;
}

/// Of a user's own plugin or Python file.
std::map<std::string, std::string> hashes_of(const EnvOptions& env) {
  const std::size_t ending = env.gym.rfind(".py:");
  const std::filesystem::path file = ending == std::string::npos ? env.plugin.string() : env.gym.substr(0, ending + 3);
  if (!is_regular_file(file)) return {};
  const std::string hash = Checksum().add(read_file(file, std::numeric_limits<std::size_t>::max())).text();
  return {{ending == std::string::npos ? "env.plugin" : "env.gym", hash}};
}

}  // namespace

std::unique_ptr<Env> make_eval_env(const Experiment& experiment, const std::function<bool()>& should_stop) try {
  return make_env(evaluation_env(experiment), should_stop);
} catch (const OptionError& error) {
  if (experiment.eval.env == EnvOptions()) throw;
  throw OptionError("eval." + error.key(), error.problem());
}

Preparation prepare(const Experiment& experiment, Purpose purpose, const TaskSetting& setting) {
  const std::function<bool()>& should_stop = setting.callbacks.should_stop;
  const bool trains = purpose == Purpose::training;
  std::optional<EnvSpec> other;
  if (trains && experiment.eval.env != EnvOptions()) other = make_eval_env(experiment, should_stop)->spec();
  std::unique_ptr<Env> env = trains ? make_env(experiment.env, should_stop) : make_eval_env(experiment, should_stop);
  const EnvSpec& spec = env->spec();
  const EnvSpec& eval_env = other ? *other : spec;
  if (eval_env.signature() != spec.signature()) {
    throw OptionError("eval.env", fmt::format("it has {}; training's has {}", eval_env.signature(), spec.signature()));
  }

  const Wrappers wrappers(spec, experiment.env.wrappers);
  const Copies copies = count_copies(experiment, spec, eval_env, wrappers, purpose);
  if (trains) {
    // The final evaluation is a task of its own, and must not be refused once training is done.
    std::ignore = count_copies(experiment, spec, eval_env, wrappers, Purpose::evaluation);
    std::ignore = InfoLog(spec, experiment.env.log_info);
  }
  Spaces spaces = spaces_of(spec, wrappers, std::max<std::size_t>(copies.training, 1));
  spaces.has_masks = spec.has_masks || eval_env.has_masks;
  const EstimatorSpec net = plan_agent(spaces, agent_recipe(experiment, purpose), copies.bytes, *setting.team);
  TaskPlan plan{.title = fmt::format("{} on {}", title_of(experiment.agent.type), spec.id),
                .net = net.net,
                .signature = spec.signature(),
                .backend = choose_backend(experiment.run, net),
                .steps = experiment.train.steps,
                .stride = experiment.env.copies * static_cast<std::int64_t>(setting.team->size()),
                .evaluate_every = experiment.eval.every_steps,
                .best_by = choose_best_by(experiment.eval, {"mean_return", "min_return", "max_return"}),
                .hashes = hashes_of(experiment.env),
                .notes = warnings_for(experiment, setting.team->size()),
                .has_state_by_rank = true};
  return {std::move(env), copies, spaces, std::move(plan)};
}

std::unique_ptr<EnvDriver> open_eval_env(const Experiment& experiment, std::unique_ptr<Env> env, std::size_t copies,
                                         bool needs_masks) {
  const std::int64_t limit = evaluation_env(experiment).max_episode_steps.value_or(env->spec().max_episode_steps);
  const std::int64_t steps = experiment.eval.max_episode_steps.value_or(limit > 0 ? limit : endless_episode_cut);
  return std::make_unique<EnvDriver>(std::move(env),
                                     DriverOptions{copies, steps, experiment.env.wrappers, false, needs_masks});
}

AgentRecipe agent_recipe(const Experiment& experiment, Purpose purpose) {
  AgentRecipe recipe{.seed = experiment.seed,
                     .agent = experiment.agent,
                     // A run can be scored on a machine that could not hold its replay.
                     .memory = purpose == Purpose::training ? experiment.memory : UniformMemory{.capacity = 1},
                     .exploration = experiment.exploration,
                     .net = experiment.net,
                     .loss = experiment.loss,
                     .optimizer = experiment.optimizer,
                     .batch_size = experiment.train.batch_size,
                     .run = experiment.run,
                     .custom_layers = experiment.extensions.layers};
  // The runner loads these.
  recipe.net.init_from.clear();
  recipe.net.exclude.clear();
  recipe.net.rename.clear();
  return recipe;
}

Player make_player(const Experiment& experiment,
                   const std::function<std::unique_ptr<Env>(std::unique_ptr<Env>)>& wrap) {
  auto [env, copies, spaces, plan] = prepare(experiment, Purpose::evaluation, {});
  return {make_agent(spaces, agent_recipe(experiment, Purpose::evaluation)),
          open_eval_env(experiment, wrap(std::move(env)), 1, spaces.has_masks)};
}

TaskPlan plan_agent_task(const Experiment& experiment, const TaskSetting& setting) {
  return prepare(experiment, Purpose::training, setting).plan;
}

}  // namespace knurl
