#include "knurl/runners/cli/commands.hpp"

#include <fmt/format.h>

#include "knurl/nets/describe.hpp"
#include "knurl/runners/config/config.hpp"
#include "knurl/runners/config/write.hpp"
#include "knurl/runners/describe.hpp"
#include "knurl/runners/run_folder.hpp"

namespace knurl::cli {
namespace {

std::string in_words(const Metrics& metrics) {
  return fmt::format("mean return {:.6g} over {} episodes (worst {:.6g}, best {:.6g})", metrics.at("mean_return"),
                     metrics.at("episodes"), metrics.at("min_return"), metrics.at("max_return"));
}

}  // namespace

void train_command(const Arguments& arguments, Output& out) {
  const Config config(arguments.input, arguments.overrides);
  TrainRequest request = arguments.train;
  if (request.out.empty()) request.out = default_run_folder(arguments.input, arguments.overrides);
  const Result result = config.use([&](const Experiment& experiment) { return train(experiment, request); });
  if (arguments.json) return out.print(to_json(result) + '\n');

  const std::string effort =
      fmt::format("{} steps and {} updates in {:.2f} s", result.steps, result.updates, result.train_seconds);
  const std::string saved = fmt::format("Saved in {}\n", request.out.string());
  if (result.status == Status::interrupted) return out.print(fmt::format("Interrupted after {}\n{}", effort, saved));
  out.print(fmt::format("{} after {}\nFinal evaluation: {}\n{}",
                        result.status == Status::reached_goal ? "Reached the goal" : "Finished", effort,
                        in_words(result.metrics), saved));
}

void eval_command(const Arguments& arguments, Output& out) {
  EvalRequest request = arguments.eval;
  request.overrides = arguments.overrides;
  const Evaluation evaluation = evaluate(arguments.input, request);
  if (arguments.json) return out.print(to_json(evaluation) + '\n');
  out.print(fmt::format("The {} checkpoint, from step {}: {}\n", name_of(evaluation.checkpoint), evaluation.step,
                        in_words(evaluation.metrics)));
}

void config_check_command(const Arguments& arguments, Output& out) {
  const Config config(arguments.input, arguments.overrides);
  const TaskPlan plan = config.use(plan_task);
  Experiment experiment = config.experiment();

  if (arguments.json) {
    Json layers = Json::array();
    for (const LayerPlan& layer : plan.net.layers) {
      layers.push_back({{"name", layer.name},
                        {"inputs", layer.inputs},
                        {"outputs", layer.outputs},
                        {"parameters", layer.parameters()}});
    }
    const Json resolved = config::to_json({"", describe(experiment)});
    return out.print(dump({{"config", resolved}, {"layers", layers}, {"parameters", plan.net.parameters()}}) + '\n');
  }

  // As comments, so that the whole output is a config.
  std::string text = fmt::format("{}\n# {}\n", to_yaml(experiment), plan.signature);
  for (const LayerPlan& layer : plan.net.layers) {
    text += fmt::format("# {:<16}{:>8} -> {:<8}{:>10}\n", layer.name, layer.inputs, layer.outputs, layer.parameters());
  }
  out.print(text + fmt::format("# {} parameters\n", plan.net.parameters()));
}

}  // namespace knurl::cli
