// `knurl sweep` and `knurl compare`.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <list>

#include "core/files.hpp"
#include "runners/store/outputs.hpp"
#include "runners/store/run_folder.hpp"
#include "runners/store/run_names.hpp"
#include "runners/train/ranks/ranks.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/stored_runs.hpp"
#include "tools/compare/stored_run.hpp"
#include "tools/sweep/halving.hpp"
#include "tools/sweep/sweep.hpp"

namespace knurl::cli {
namespace {

namespace fs = std::filesystem;

/// More seeds or values go on in the same folder.
fs::path folder_of(const Arguments& arguments) {
  if (!arguments.train.out.empty()) return arguments.train.out;
  std::vector<std::string> overrides = arguments.overrides;
  std::erase_if(overrides,
                [](const std::string& text) { return text.starts_with("matrix") || text.starts_with("sweep"); });
  return default_run_folder(arguments.input, overrides, "-sweep");
}

void run_member(const Arguments& arguments, Output& out) {
  const auto [name, config] = sweep::find_member(arguments.input, arguments.overrides, *arguments.sweep.index);
  TrainRequest request = arguments.train;
  request.out = folder_of(arguments) / name;
  config.use([&](const Experiment& given) {
    const Experiment experiment = sweep::with_own_mirror(sweep::as_member(given), name);
    // For NumPy and the like, in an environment's own process.
    setenv("OMP_NUM_THREADS", std::to_string(experiment.run.threads).c_str(), 0);
    const sweep::ClusterPruning pruning(arguments.input, static_cast<std::size_t>(*arguments.sweep.index),
                                        folder_of(arguments), given.run.mirror);
    on_ranks(experiment, request, [&](const TrainRequest& own, const Team& team) {
      const Result result = pruning.train(experiment, own, team);
      if (!team.leads()) return;
      const bool is_pruned = read_result(request.out)["status"] == "pruned";
      Json json = Json::parse(to_json(result));
      if (is_pruned) json["status"] = "pruned";
      out.print(arguments.json ? dump({{"runs", {json}}}) + '\n'
                : is_pruned    ? fmt::format("Pruned after {} steps\n", result.steps)
                               : in_words(result, request));
    });
  });
}

void run_on_cluster(const Arguments& arguments, const sweep::Members& members, const sweep::SweepRequest& request,
                    Output& out) {
  const bool is_slurm = arguments.sweep.on == "slurm";
  const std::vector<sweep::Submission> submissions =
      is_slurm ? for_slurm(members, request) : std::vector{for_kubernetes(members, request)};
  std::string text;
  for (const sweep::Submission& submission : submissions) text += submission.text;
  Json result{{"out", absolute(request.train.out).lexically_normal().string()},
              {"members", members.all().size()},
              {"command", submissions.front().command},
              {"text", text}};
  if (arguments.sweep.is_dry_run) return out.print(arguments.json ? dump(result) + '\n' : text);
  if (is_slurm && request.train.restart) {
    // No run is emptied for a job that Slurm would refuse.
    sweep::Submission trial = submissions.front();
    trial.command.emplace_back("--test-only");
    std::ignore = submit(trial, request.train.should_stop);
  }
  if (is_slurm) std::ignore = prepare_folder(members, request.train);
  std::string replies;
  for (const sweep::Submission& submission : submissions) {
    const std::string reply = submit(submission, request.train.should_stop);
    replies += reply;
    if (!arguments.json) out.print(reply);
  }
  result["reply"] = replies;
  const std::string mirror = members.experiment_of(members.all().front()).run.mirror;
  out.print(arguments.json ? dump(result) + '\n'
                           : fmt::format("{} runs will be in {}\n", members.all().size(),
                                         mirror.empty() ? request.train.out.string() : mirror));
}

void list_members(const Arguments& arguments, const sweep::Members& members, const sweep::SweepRequest& request,
                  Output& out) {
  std::ignore = members.check(request);
  Json names = Json::array();
  std::string text;
  for (const sweep::Member& member : members.all()) {
    text += fmt::format("{:>5}  {}\n", names.size(), member.name);
    names.push_back(member.name);
  }
  out.print(arguments.json ? dump({{"names", names}}) + '\n' : text);
}

}  // namespace

void sweep_command(const Arguments& arguments, Output& out) {
  const SweepArguments& own = arguments.sweep;
  if (own.index) return run_member(arguments, out);
  if (is_store_address(arguments.input)) {
    throw InputError("sweep takes a config, not an address; to go on from a store, repeat the command that began it");
  }
  if (launched_ranks() > 1) throw InputError("under mpirun, sweep needs --index; or leave mpirun out, and add --ranks");
  for (const auto& [flag, count] : {std::pair("--jobs", own.jobs), std::pair("--ranks", own.ranks)}) {
    if (count && *count < 1) throw InputError(fmt::format("{}: found {}; expected at least 1", flag, *count));
  }
  sweep::SweepRequest request{arguments.train, fs::read_symlink("/proc/self/exe"), own.jobs,
                              static_cast<std::size_t>(own.ranks.value_or(1))};
  request.train.out = folder_of(arguments);
  request.train.config = arguments.input;
  const sweep::Members members(config::Matrix(arguments.input, arguments.overrides));
  if (!own.on.empty()) return run_on_cluster(arguments, members, request, out);
  if (own.is_dry_run) return list_members(arguments, members, request, out);

  const Json runs = run_here(members, request);
  std::map<std::string, std::size_t> counts;
  CompareRequest scored;
  for (const Json& run : runs) {
    ++counts[run.at("status")];
    if (run.contains("metrics")) scored.folders.emplace_back(run.at("run_dir").get<std::string>());
  }
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [status, count] : counts) parts.push_back(fmt::format("{} {}", count, status));
  if (arguments.json) {
    out.print(dump({{"out", absolute(request.train.out).lexically_normal().string()}, {"runs", runs}}) + '\n');
  } else {
    const bool is_cut_off = counts.contains("interrupted");
    out.print(fmt::format("{}{}, in {}\n{}", scored.folders.empty() || is_cut_off ? "" : as_table(compare(scored)),
                          fmt::join(parts, ", "), request.train.out.string(),
                          is_cut_off ? "To go on, run it again, without --restart\n" : ""));
  }
  if (counts.contains("failed")) {
    throw Error(fmt::format("{} of {} runs failed; their logs are in {}", counts["failed"], runs.size(),
                            sweep::logs_folder(request.train.out).string()));
  }
}

void compare_command(const Arguments& arguments, Output& out) {
  const CompareArguments& own = arguments.compare;
  CompareRequest request = own.request;
  request.wants_curves = !own.svg.empty();
  if (request.wants_curves) check_output(own.svg, has_maker_mark);
  std::list<LocalRuns> copies;
  for (fs::path& folder : request.folders) {
    folder = copies.emplace_back(folder, arguments.train.should_stop, LocalRuns::Need::any_scores).path();
  }
  const Comparison comparison = compare(request);
  if (request.wants_curves) replace_file(own.svg, {as_svg(comparison)});
  out.print(arguments.json ? dump(as_json(comparison)) + '\n' : own.csv ? as_csv(comparison) : as_table(comparison));
}

}  // namespace knurl::cli
