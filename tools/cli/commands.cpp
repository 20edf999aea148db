#include "tools/cli/commands.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>

#include <set>
#include "core/files.hpp"
#include "nets/describe.hpp"
#include "runners/config/config.hpp"
#include "runners/config/defaults.hpp"
#include "runners/config/describe.hpp"
#include "runners/config/schema.hpp"
#include "runners/config/write.hpp"
#include "runners/export/export.hpp"
#include "runners/formats/csv.hpp"
#include "runners/store/checkpoints/checkpoint_folder.hpp"
#include "runners/store/mirror.hpp"
#include "runners/store/outputs.hpp"
#include "runners/store/provenance.hpp"
#include "runners/store/run_folder.hpp"
#include "runners/store/run_names.hpp"
#include "runners/tasks/progress.hpp"
#include "runners/tasks/task.hpp"
#include "runners/train/ranks/ranks.hpp"
#include "runners/train/watch.hpp"
#include "supervised/describe.hpp"
#include "tools/cli/stored_runs.hpp"
#include "tools/sweep/members.hpp"

namespace knurl::cli {
namespace {

/// A larger one is only in the JSON.
constexpr std::size_t most_printed_classes = 20;

std::string confusion_in_words(const ConfusionMatrix& matrix, const std::vector<std::string>& labels) {
  if (matrix.empty() || matrix.size() > most_printed_classes) return "";
  std::string text = "\n  confusion_matrix:";
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    text += fmt::format("\n  {:>7}  {}", fmt::join(matrix[i], ""), quote(labels[i]));
  }
  return text;
}

std::string scores_in_words(const Metrics& metrics, const std::optional<SupervisedScores>& supervised) {
  if (!supervised) {
    const std::string games =
        !metrics.contains("win_rate")
            ? ""
            : fmt::format("; it wins {:.4g}%, draws {:.4g}% and loses {:.4g}%", 100 * metrics.at("win_rate"),
                          100 * metrics.at("draw_rate"), 100 * metrics.at("loss_rate"));
    return fmt::format(" mean return {:.6g} over {} episodes (worst {:.6g}, best {:.6g}){}", metrics.at("mean_return"),
                       metrics.at("episodes"), metrics.at("min_return"), metrics.at("max_return"), games);
  }
  std::string text;
  const auto add_line = [&](std::string_view heading, const Metrics& scores) {
    text += fmt::format("\n  {:<10}{:>8.0f} rows", heading, scores.at("rows"));
    for (const auto& [name, value] : scores) text += name == "rows" ? "" : fmt::format("  {} {:.4g}", name, value);
  };
  for (const auto& [split, scores] : supervised->splits) add_line(name_of(split), scores.metrics);
  if (!supervised->baseline.empty()) {
    add_line("baseline", supervised->baseline_metrics);
    text += fmt::format("  (the {}, on the {} rows)", supervised->baseline, name_of(supervised->split));
  }
  return text + confusion_in_words(supervised->splits.at(supervised->split).confusion_matrix, supervised->labels);
}

/// Of a sweep, it checks every run and returns the first.
std::pair<Experiment, TaskPlan> check_config(const Arguments& arguments) {
  const config::Matrix matrix(arguments.input, arguments.overrides);
  if (!matrix.axes().empty()) {
    const sweep::Members members(matrix);
    // As if restarting, since there is no folder to look in.
    const sweep::Members::Checked checked = members.check({{.restart = true, .verbosity = arguments.train.verbosity}});
    TaskPlan plan = checked.plans.front();
    plan.notes.push_back(fmt::format("The first of {} runs, which are all valid", members.all().size()));
    return {checked.experiment_of(0), plan};
  }
  return matrix.member({}).use([&](Experiment experiment) {
    std::vector<std::string> warnings;
    TaskPlan plan = plan_task(experiment, {make_callbacks(arguments.train.verbosity, [] { return false; }, &warnings)});
    for (const std::string& warning : warnings) plan.notes.push_back("warning: " + warning);
    check_exports(experiment, plan.net, {});
    return std::pair(experiment, plan);
  });
}

}  // namespace

std::string in_words(const Result& result, const TrainRequest& request) {
  const std::string effort =
      fmt::format("{} steps{} in {:.2f} s", result.steps,
                  result.task == "agent" ? fmt::format(" and {} updates", result.updates) : "", result.train_seconds);
  const std::string saved = fmt::format("Saved in {}\n", request.out.string());
  if (result.status == Status::interrupted) {
    return fmt::format("Interrupted after {}\n{}To go on, run it again{}\n", effort, saved,
                       request.restart ? " without --restart" : "");
  }
  const char* ending = result.status == Status::reached_goal    ? "Reached the goal"
                       : result.status == Status::stopped_early ? "Stopped early"
                                                                : "Finished";
  return fmt::format("{} after {}\nFinal evaluation:{}\n{}", ending, effort,
                     scores_in_words(result.metrics, result.supervised), saved);
}

void train_command(const Arguments& arguments, Output& out) {
  const LocalRuns stored(arguments.input, arguments.train.should_stop, LocalRuns::Need::one_config);
  const std::filesystem::path& input = stored.path();
  const bool names_a_run = is_directory(input);
  const std::filesystem::path run = names_a_run ? input : input.parent_path() / ".";
  const bool is_a_runs = names_a_run || (input.filename() == config_file({}) && holds_a_run(run));
  std::vector<std::string> overrides = arguments.overrides;
  TrainRequest request = arguments.train;
  if (!is_a_runs) request.config = input;
  if (request.out.empty()) {
    request.out = stored.is_copy() ? "runs" / input.filename()
                  : names_a_run    ? input
                                   : default_run_folder(input, overrides);
  }
  // A repeat of a run must not take over the first one's mirror.
  if (std::error_code missing; is_a_runs && !equivalent(run, request.out, missing)) {
    overrides.insert(overrides.begin(), "run.mirror=" + dump(Json(stored.is_copy() ? arguments.input.string() : "")));
  }
  Config(is_a_runs ? written_tree(run) : load_tree(input), overrides).use([&](const Experiment& experiment) {
    on_ranks(experiment, request, [&](const TrainRequest& own, const Team& team) {
      if (team.leads() && stored.is_copy() && !own.restart && experiment.run.mirror != arguments.input) {
        Mirror(arguments.input, own.out, {}).restore(own.should_stop);
      }
      const Result result = train(experiment, own, team);
      if (team.leads()) out.print(arguments.json ? to_json(result) + '\n' : in_words(result, request));
    });
  });
}

namespace {

constexpr std::string_view episodes_header = "seed,return,length";

void write_episodes(const std::filesystem::path& path, const std::vector<EpisodeScore>& episodes) {
  if (episodes.empty()) throw InputError("only an agent has episodes; leave --episodes-out out");
  std::set<std::string> names;
  for (const EpisodeScore& episode : episodes) {
    for (const auto& [name, number] : episode.info) names.insert(name);
  }
  std::vector<Setting> row{"seed", "return", "length"};
  for (const std::string& name : names) row.emplace_back("info/" + name);
  OutFile file(path);
  file.write(csv_line(row));
  for (const auto& [seed, total_reward, steps, info] : episodes) {
    row = {std::to_string(seed), total_reward, steps};
    for (const std::string& name : names) row.push_back(info.contains(name) ? Setting(info.at(name)) : Setting(""));
    file.write(csv_line(row));
  }
  file.finish();
}

}  // namespace

void eval_command(const Arguments& arguments, Output& out) {
  EvalRequest request = arguments.eval;
  request.overrides = arguments.overrides;
  request.verbosity = arguments.train.verbosity;
  Json all = Json::array();
  const auto report = [&](const Evaluation& evaluation) {
    if (arguments.json) return all.push_back(Json::parse(to_json(evaluation)));
    const std::string policy = evaluation.policy.empty() ? fmt::format("The {} checkpoint, from step {}",
                                                                       name_of(evaluation.checkpoint), evaluation.step)
                               : evaluation.policy == "random" ? "A random policy"
                                                               : evaluation.policy;
    out.print(fmt::format("{}:{}\n", policy, scores_in_words(evaluation.metrics, evaluation.supervised)));
  };
  const LocalRuns run(arguments.input, arguments.train.should_stop);
  if (arguments.watch) {
    if (run.is_copy()) throw InputError("--watch needs a folder, and not a store's address");
    watch(arguments.input, request, arguments.train.should_stop, report);
  } else {
    const std::filesystem::path& table = arguments.episodes_out;
    if (!table.empty()) {
      check_output(table, [](const auto& old) { return start_of(old, episodes_header.size()) == episodes_header; });
    }
    const Evaluation evaluation = evaluate(run.path(), request);
    if (!table.empty()) write_episodes(table, evaluation.episodes);
    report(evaluation);
  }
  if (!arguments.json) return;
  Json latest = all.empty() ? Json::object() : all.back();
  if (arguments.watch) latest["evaluations"] = all;
  out.print(dump(latest) + '\n');
}

void export_command(const Arguments& arguments, Output& out) {
  ExportRequest request = arguments.exported;
  request.overrides = arguments.overrides;
  request.checkpoint = arguments.eval.checkpoint;
  const auto [checkpoint, step, warnings] =
      export_model(LocalRuns(arguments.input, arguments.train.should_stop).path(), request);
  std::ranges::for_each(warnings, make_callbacks(arguments.train.verbosity).warn);
  const Json result{{"format", name_of(request.format)},
                    {"out", absolute(request.out).lexically_normal().string()},
                    {"checkpoint", name_of(checkpoint)},
                    {"step", step},
                    {"warnings", warnings}};
  out.print(arguments.json ? dump(result) + '\n'
                           : fmt::format("Wrote the {} checkpoint, from step {}, to {}\n", name_of(checkpoint), step,
                                         request.out.string()));
}

void config_schema_command(const Arguments& arguments, Output& out) {
  out.print(dump(config::schema(), arguments.json ? -1 : 1) + '\n');
}

void config_check_command(const Arguments& arguments, Output& out) {
  auto [experiment, plan] = check_config(arguments);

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
    const Json resolved = config::to_json(experiment);
    return out.print(dump({{"config", resolved}, {"layers", layers}, {"parameters", plan.net.parameters()}}) + '\n');
  }

  // As comments, so that the whole output is a config.
  std::string text = fmt::format("{}\n# {}\n", to_yaml(experiment), plan.signature);
  std::size_t widest = 20;
  for (const LayerPlan& layer : plan.net.layers) widest = std::max(widest, layer.name.size());
  for (const LayerPlan& layer : plan.net.layers) {
    text += fmt::format("# {:<{}}{:>12} -> {:<12}{:>10}{}\n", layer.name, widest,
                        fmt::to_string(fmt::join(layer.input_shape, "x")), fmt::to_string(fmt::join(layer.shape, "x")),
                        layer.parameters(), layer.trains ? "" : "  frozen");
  }
  for (const std::string& note : plan.notes) text += "# " + note + '\n';
  out.print(text + fmt::format("# {} parameters\n", plan.net.parameters()));
}

}  // namespace knurl::cli
