#include "knurl/runners/describe.hpp"

#include "knurl/agents/recipe.hpp"
#include "knurl/envs/describe.hpp"
#include "knurl/explorations/exploration.hpp"
#include "knurl/memories/memory.hpp"

namespace knurl {
namespace {

Section describe(TrainOptions& train) {
  return {.fields = [&train] {
    return Options{
        {"steps", &train.steps, "The budget; it rounds up to a whole step of all copies", at_least(1)},
        describe_batch_size(train.batch_size),
        {"stop_at", &train.stop_at, "The evaluation score that ends the run"},
        {"checkpoint_every_steps", &train.checkpoint_every_steps, "Steps between saves of `last`; 0 for none",
         at_least(0)},
        {"checkpoint_every_seconds", &train.checkpoint_every_seconds, "The same in seconds", at_least(0)},
        {"summary_every_steps", &train.summary_every_steps, "Steps between lines of metrics.jsonl; 0 for none",
         at_least(0)},
    };
  }};
}

Section describe(EvalOptions& eval) {
  return {.fields = [&eval] {
    return Options{
        {"every_steps", &eval.every_steps, "Steps between evaluations; 0 for only the final one", at_least(0)},
        {"episodes", &eval.episodes, "Greedy episodes in each", at_least(1).up_to(1'000'000)},
        {"max_episode_steps", &eval.max_episode_steps, "By default, training's time limit, or 10,000 if it has none",
         at_least(1)},
        {"copies", &eval.copies, "By default, up to 64 for a plugin with plain state, otherwise `env.copies`",
         at_least(1).up_to(65'536)},
        {"env", describe_changes(eval.env),
         "What differs from training's: any key of `env` but `copies`, `wrappers` and `log_info`"},
    };
  }};
}

}  // namespace

Section describe(Experiment& experiment) {
  const auto fields = [&experiment] {
    return Options{{"version", &experiment.version, "The config format", at_least(1).up_to(1)},
                   {"task", choice_of(experiment.task, {"agent"}), "What is trained"},
                   describe_seed(experiment.seed),
                   {"comment", &experiment.comment, "Any text"},
                   {"env", describe(experiment.env)},
                   {"agent", describe(experiment.agent)},
                   {"memory", describe(experiment.memory)},
                   {"exploration", describe(experiment.exploration)},
                   {"net", describe(experiment.net)},
                   {"loss", describe(experiment.loss)},
                   {"optimizer", describe(experiment.optimizer)},
                   {"train", describe(experiment.train)},
                   {"eval", describe(experiment.eval)},
                   {"run", describe(experiment.run)}};
  };
  const auto check = [&experiment] {
    if (experiment.train.stop_at && experiment.eval.every_steps == 0) {
      throw OptionError("train.stop_at", "needs evaluations, and eval.every_steps is 0; set one, or make this null");
    }
    std::ignore = evaluation_env(experiment);
  };
  return {.fields = fields, .check = check};
}

EnvOptions evaluation_env(const Experiment& experiment) try {
  return with_changes(experiment.env, experiment.eval.env);
} catch (const OptionError& error) {
  throw OptionError(join_key("eval.env", error.key()), error.problem());
}

void validate(Experiment experiment) { validate({"", describe(experiment)}, ""); }

}  // namespace knurl
