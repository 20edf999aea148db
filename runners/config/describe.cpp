#include "runners/config/describe.hpp"

#include "agents/games/self_play.hpp"
#include "agents/recipe.hpp"
#include "core/files.hpp"
#include "envs/describe.hpp"
#include "explorations/exploration.hpp"
#include "memories/memory.hpp"
#include "supervised/describe.hpp"

namespace knurl {
namespace {

Options for_agents(TaskType task, Options options) {
  return only_if(task == TaskType::agent, "only an agent has it, and the task is another; remove it",
                 std::move(options));
}

Options for_supervised(TaskType task, Options options) {
  return only_if(task != TaskType::agent,
                 "an agent does not have it; remove it, or set task to classifier, regressor, autoencoder or detector",
                 std::move(options));
}

constexpr Range epochs = above(0).up_to(1e9);

Section describe(TrainOptions& train, TaskType task) {
  const auto fields = [&train, task] {
    return Options{defaulted("steps", train.steps, "The budget. An agent's rounds up to a whole step of all copies",
                             at_least(1))} +
           for_supervised(task,
                          {defaulted("epochs", train.epochs,
                                     "In place of `steps`; a supervised task's default suits its data", epochs)}) +
           Options{
               describe_batch_size(train.batch_size),
               {"stop_at", &train.stop_at, "The value of `eval.best_by` that ends the run"},
               defaulted("patience", train.patience, "Stops early after this many evaluations with no improvement",
                         at_least(1)),
               {"min_improvement", &train.min_improvement, "What counts as one: more than this", at_least(0)},
               {"checkpoint_every_steps", &train.checkpoint_every_steps, "Steps between saves of `last`; 0 for none",
                at_least(0)},
               {"checkpoint_every_seconds", &train.checkpoint_every_seconds, "The same in seconds", at_least(0)},
               defaulted("summary_every_steps", train.summary_every_steps,
                         "Steps between lines of metrics.jsonl; 0 for none. A supervised task's default is 100",
                         at_least(0)),
               {"tensorboard", &train.tensorboard, "Writes TensorBoard's events"},
               {"histogram_every_steps", &train.histogram_every_steps,
                "Steps between its histograms and pictures; 0 for none. By default, a twentieth of the budget",
                at_least(0)},
           };
  };
  return {.fields = fields, .rivals = {"steps", "epochs"}};
}

std::string anchor_opponent(const std::string& text, const std::filesystem::path& folder) {
  return text == "random" || text.starts_with(search_prefix) ? text : path_from(folder, text).string();
}

Section describe(EvalOptions& eval, TaskType task, const EnvOptions& env) {
  const auto fields = [&eval, task, &env] {
    return Options{defaulted("every_steps", eval.every_steps, "Steps between evaluations; 0 for only the final one",
                             at_least(0)),
                   {"best_by", &eval.best_by, "The metric that chooses `best`; by default `mean_return`, or `loss`"}} +
           for_supervised(
               task, {defaulted("every_epochs", eval.every_epochs,
                                "In place of `every_steps`; by default 1, or more where epochs are many", epochs),
                      {"max_batches", &eval.max_batches, "Limits each evaluation but the final one", at_least(1)}}) +
           for_agents(
               task, {
                         {"episodes", &eval.episodes, "Episodes in each", at_least(1).up_to(1'000'000)},
                         {"best_is", choice_of(eval.best_is, {"auto", "lowest", "highest"}),
                          "For a `best_by` of `info/NAME`, a number from the environment"},
                         {"sample", &eval.sample, "Draws PPO's or SAC's actions from the policy, in place of the best"},
                         {"max_episode_steps", &eval.max_episode_steps,
                          "By default, training's time limit, or 108,000 if it has none", at_least(1)},
                         {"copies", &eval.copies,
                          "By default, up to 64 for a plugin with plain state, otherwise `env.copies`",
                          at_least(1).up_to(65'536)},
                         {.name = "opponent",
                          .value = &eval.opponent,
                          .help = "In a game: `random`, `search:DEPTH`, another run's folder, or `file.py:function`",
                          .anchor = anchor_opponent},
                         {"teammates", choice_of(eval.teammates, {"auto", "partners", "rivals"}),
                          "Whether the policy plays a whole team, or one seat against the opponent in all the others"},
                         {"team", &eval.team, "The only team to score, and the one to export or predict with"},
                         {"env", describe_changes(eval.env, env),
                          "What differs from training's: any key of `env` but `copies`, `wrappers` and `log_info`"},
                     });
  };
  return {.fields = fields, .rivals = {"every_steps", "every_epochs"}};
}

}  // namespace

Choice describe(ExportFormat& format) { return choice_of(format, {"onnx", "safetensors", "c"}); }

std::string_view name_of(ExportFormat format) { return describe(format).names.at(static_cast<std::size_t>(format)); }

Section describe(ExportOptions& options) {
  const auto fields = [&options] {
    Options all{{"out", &options.out, "By default, in the run's folder: `exports/model` and the format's ending"}};
    if (options.format == ExportFormat::c) {
      all.push_back({"prefix", &options.prefix, "Begins each name; by default, the file's name"});
    }
    return all;
  };
  return {.fields = fields, .kind = describe(options.format), .kind_key = "format"};
}

Section describe(Experiment& experiment) {
  const auto fields = [&experiment] {
    const TaskType task = experiment.task;
    return Options{{"version", &experiment.version, "The config format", at_least(1).up_to(1)},
                   {"task", describe(experiment.task), "What is trained"},
                   describe_seed(experiment.seed),
                   {"comment", &experiment.comment, "Any text"}} +
           for_agents(task,
                      {{"env", describe(experiment.env)},
                       {"agent", describe(experiment.agent)},
                       defaulted(experiment.memory, {"memory", describe(experiment.memory)}),
                       defaulted(experiment.exploration, {"exploration", describe(experiment.exploration)}),
                       {"self_play", optional_section(experiment.self_play), "Trains a game against past selves"}}) +
           for_supervised(task, {{"data", describe(experiment.data)}}) +
           Options{{"net", describe(experiment.net)}, defaulted(experiment.loss, {"loss", describe(experiment.loss)})} +
           for_supervised(
               task,
               {{"metrics", one_or_list_of(experiment.metrics), "A supervised task's; by default, its usual ones"},
                {"objectives", list_of(experiment.objectives), "Several named losses, in place of one"}}) +
           Options{{"optimizer", describe(experiment.optimizer)},
                   {"train", describe(experiment.train, task)},
                   {"eval", describe(experiment.eval, task, experiment.env)},
                   {"run", describe(experiment.run)},
                   {"exports", one_or_list_of(experiment.exports), "Written when training ends"}};
  };
  const auto check = [&experiment] {
    if (experiment.eval.every_steps == 0 && !experiment.eval.every_epochs) {
      require_no_goal(experiment.train, "eval.every_steps is 0");
    }
    if (experiment.task != TaskType::agent) return;
    if (experiment.train.epochs || experiment.eval.every_epochs) {
      throw OptionError(experiment.train.epochs ? "train.epochs" : "eval.every_epochs",
                        "an agent has no epochs; count steps");
    }
    std::ignore = evaluation_env(experiment);
  };
  return {.fields = fields, .check = check};
}

void require_no_goal(const TrainOptions& train, const std::string& cause) {
  if (!train.stop_at && !train.patience) return;
  throw OptionError(train.stop_at ? "train.stop_at" : "train.patience",
                    "needs evaluations, and " + cause + "; set one, or make this null");
}

EnvOptions evaluation_env(const Experiment& experiment) try {
  return with_changes(experiment.env, experiment.eval.env);
} catch (const OptionError& error) {
  throw OptionError(join_key("eval.env", error.key()), error.problem());
}

void validate(Experiment experiment) { validate({"", describe(experiment)}, ""); }

}  // namespace knurl
