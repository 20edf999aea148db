#include "knurl/runners/cli/commands.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "knurl/nets/describe.hpp"
#include "knurl/runners/config/config.hpp"
#include "knurl/runners/config/write.hpp"
#include "knurl/runners/describe.hpp"
#include "knurl/runners/progress.hpp"
#include "knurl/runners/run_folder.hpp"
#include "knurl/supervised/describe.hpp"

namespace knurl::cli {
namespace {

/// A larger one is only in the JSON.
constexpr std::size_t most_printed_classes = 20;

std::string in_words(const ConfusionMatrix& matrix, const std::vector<std::string>& labels) {
  if (matrix.empty() || matrix.size() > most_printed_classes) return "";
  std::string text = "\n  confusion_matrix:";
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    text += fmt::format("\n  {:>7}  {}", fmt::join(matrix[i], ""), quote(labels[i]));
  }
  return text;
}

std::string in_words(const Metrics& metrics, const std::optional<SupervisedScores>& supervised) {
  if (!supervised) {
    return fmt::format(" mean return {:.6g} over {} episodes (worst {:.6g}, best {:.6g})", metrics.at("mean_return"),
                       metrics.at("episodes"), metrics.at("min_return"), metrics.at("max_return"));
  }
  std::string text;
  for (const auto& [split, scores] : supervised->splits) {
    text += fmt::format("\n  {:<10}{:>8.0f} rows", name_of(split), scores.metrics.at("rows"));
    for (const auto& [name, value] : scores.metrics) {
      text += name == "rows" ? "" : fmt::format("  {} {:.4g}", name, value);
    }
  }
  return text + in_words(supervised->splits.at(supervised->split).confusion_matrix, supervised->labels);
}

}  // namespace

void train_command(const Arguments& arguments, Output& out) {
  const Config config(arguments.input, arguments.overrides);
  TrainRequest request = arguments.train;
  if (request.out.empty()) request.out = default_run_folder(arguments.input, arguments.overrides);
  const Result result = config.use([&](const Experiment& experiment) { return train(experiment, request); });
  if (arguments.json) return out.print(to_json(result) + '\n');

  const std::string effort =
      fmt::format("{} steps{} in {:.2f} s", result.steps,
                  result.task == "agent" ? fmt::format(" and {} updates", result.updates) : "", result.train_seconds);
  const std::string saved = fmt::format("Saved in {}\n", request.out.string());
  if (result.status == Status::interrupted) return out.print(fmt::format("Interrupted after {}\n{}", effort, saved));
  const char* ending = result.status == Status::reached_goal    ? "Reached the goal"
                       : result.status == Status::stopped_early ? "Stopped early"
                                                                : "Finished";
  out.print(fmt::format("{} after {}\nFinal evaluation:{}\n{}", ending, effort,
                        in_words(result.metrics, result.supervised), saved));
}

void eval_command(const Arguments& arguments, Output& out) {
  EvalRequest request = arguments.eval;
  request.overrides = arguments.overrides;
  request.verbosity = arguments.train.verbosity;
  const Evaluation evaluation = evaluate(arguments.input, request);
  if (arguments.json) return out.print(to_json(evaluation) + '\n');
  out.print(fmt::format("The {} checkpoint, from step {}:{}\n", name_of(evaluation.checkpoint), evaluation.step,
                        in_words(evaluation.metrics, evaluation.supervised)));
}

void config_check_command(const Arguments& arguments, Output& out) {
  const Config config(arguments.input, arguments.overrides);
  const TaskPlan plan = config.use(
      [&](const Experiment& experiment) { return plan_task(experiment, {make_watcher(arguments.train.verbosity)}); });
  Experiment experiment = config.experiment();

  if (arguments.json) {
    Json layers = Json::array();
    for (const LayerPlan& layer : plan.net.layers) {
      layers.push_back({{"name", layer.name},
                        {"inputs", layer.inputs()},
                        {"outputs", layer.outputs()},
                        {"shape", layer.shape},
                        {"trains", layer.trains},
                        {"parameters", layer.parameters()}});
    }
    const Json resolved = config::to_json({"", describe(experiment)});
    return out.print(dump({{"config", resolved}, {"layers", layers}, {"parameters", plan.net.parameters()}}) + '\n');
  }

  // As comments, so that the whole output is a config.
  std::string text = fmt::format("{}\n# {}\n", to_yaml(experiment), plan.signature);
  for (const LayerPlan& layer : plan.net.layers) {
    text +=
        fmt::format("# {:<20}{:>12} -> {:<12}{:>10}{}\n", layer.name, fmt::to_string(fmt::join(layer.input_shape, "x")),
                    fmt::to_string(fmt::join(layer.shape, "x")), layer.parameters(), layer.trains ? "" : "  frozen");
  }
  for (const std::string& note : plan.notes) text += "# " + note + '\n';
  out.print(text + fmt::format("# {} parameters\n", plan.net.parameters()));
}

}  // namespace knurl::cli
