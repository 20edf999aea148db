#include "runners/tasks/agent_plan.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "agents/policy.hpp"
#include "core/text.hpp"
#include "envs/describe.hpp"
#include "envs/info_log.hpp"
#include "runners/config/defaults.hpp"
#include "runners/tasks/agent_defaults.hpp"
#include "runners/tasks/evaluator.hpp"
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

}  // namespace

AgentTaskPlan plan_agent_task(Experiment& experiment, const TaskSetting& setting) {
  const LoadCallbacks& callbacks = setting.callbacks;
  const Team& team = *setting.team;
  if (!experiment.env.gym.empty() || !experiment.eval.env.gym.empty()) {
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

  std::vector<std::string> notes = choose_agent_defaults(experiment, spec);
  std::vector<std::string> defaults = defaulted_keys(experiment);
  experiment = with_all_given(std::move(experiment));
  const Wrappers wrappers(spec, experiment.env.wrappers, algorithm_of(experiment.agent.type).action_form());
  const Copies copies = count_copies(experiment, spec, eval_env, wrappers, Purpose::training);
  // The final evaluation must not be refused once training is done.
  std::ignore = count_copies(experiment, spec, eval_env, wrappers, Purpose::evaluation);
  std::ignore = InfoLog(spec, experiment.env.log_info);

  const Spaces spaces = spaces_of(spec, wrappers, copies.training);
  const AgentRecipe recipe = agent_recipe(experiment);
  const AgentPlan agent = plan_agent({spaces, recipe, team});
  check_fit({spaces, recipe, team}, agent, copies.bytes);
  if (!setting.resumes) check_channels(agent.nets.front().net);
  if (experiment.eval.sample) Policy(spec, experiment.env.wrappers, recipe).sample_from(Random(0, ""), "eval.sample");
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
