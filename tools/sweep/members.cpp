#include "tools/sweep/members.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <sstream>

#include "core/files.hpp"
#include "runners/config/defaults.hpp"
#include "runners/config/describe.hpp"
#include "runners/config/parse.hpp"
#include "runners/config/read.hpp"
#include "runners/config/secrets.hpp"
#include "runners/config/write.hpp"
#include "runners/export/export.hpp"
#include "runners/store/changes.hpp"
#include "runners/store/mirror.hpp"
#include "runners/store/run_folder.hpp"
#include "runners/store/run_names.hpp"
#include "runners/store/run_writer.hpp"
#include "runners/tasks/progress.hpp"
#include "tools/compare/stored_run.hpp"

namespace knurl::sweep {
namespace {

namespace fs = std::filesystem;
using Choices = std::vector<std::size_t>;

constexpr std::size_t most_list_bytes = 1 << 28;

std::string name_of(const std::vector<config::Axis>& axes, const Choices& choices) {
  std::string name;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const config::Node& value = axes[i].values[choices[i]];
    const bool is_secret = config::holds_secret(axes[i].is_setting ? axes[i].key : "options." + axes[i].key, value);
    name += fmt::format("{}{}={}", i == 0 ? "" : "-", axes[i].key,
                        is_secret ? std::to_string(choices[i]) : config::text_of(value));
  }
  return folder_name(name);
}

InputError no_such_index(std::int64_t index, std::size_t count) {
  return InputError{fmt::format("--index: found {}; expected 0 to {}", index, count - 1)};
}

/// The first line is the first member's settings. Each other is a name, and a JSON patch of those.
std::pair<std::string, Config> read_member(const fs::path& file, const std::vector<std::string>& overrides,
                                           std::int64_t index) {
  std::istringstream text(read_file(file, most_list_bytes));
  std::vector<std::string> lines;
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  if (lines.size() < 2) throw InputError(file.string() + ": it is no list of a sweep's members");
  if (index < 0 || index >= std::ssize(lines) - 1) throw no_such_index(index, lines.size() - 1);
  const auto [name, settings] = naming_file(file, [&] {
    const auto member = ParsedJson::parse(lines[static_cast<std::size_t>(index) + 1]);
    return std::pair(member.at("name").get<std::string>(),
                     ParsedJson::parse(lines[0]).patch(member.at("patch")).dump());
  });
  if (fs::path(name).filename() != name || name.starts_with('.')) throw InputError(file.string() + ": it is damaged");
  return {name, Config(config::parse(settings, {.name = file.string(), .folder = {}, .has_lines = false}), overrides)};
}

}  // namespace

Members::Members(config::Matrix matrix) : matrix_(std::move(matrix)) {
  const std::vector<config::Axis>& axes = matrix_.axes();
  if (axes.empty()) throw matrix_.place().error("matrix", "there is none; add one, such as 'matrix.seed={range: 10}'");
  config::read_valid(matrix_.sweep(), {"sweep", describe(options_)}, "sweep");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto varies = [&](const config::Axis& axis) { return &axis != &axes[i] && axis.values.size() > 1; };
    if (axes[i].key == "seed" && std::ranges::any_of(axes, varies)) seeds_ = i;
  }

  std::size_t setting = 0;
  for (Choices choices : choose_settings()) {
    for (std::size_t seed = 0; seed < (seeds_ ? axes[*seeds_].values.size() : 1); ++seed) {
      if (seeds_) choices[*seeds_] = seed;
      all_.push_back({name_of(axes, choices), choices, setting});
    }
    ++setting;
  }
}

std::vector<Choices> Members::choose_settings() const {
  Choices sizes;
  for (const config::Axis& axis : matrix_.axes()) sizes.push_back(axis.values.size());
  const double seeds = seeds_ ? static_cast<double>(std::exchange(sizes[*seeds_], 1)) : 1;
  double grid = 1;
  for (const std::size_t size : sizes) grid *= static_cast<double>(size);
  const double wanted = options_.sample ? std::min(grid, static_cast<double>(*options_.sample)) : grid;
  if (wanted * seeds > config::most_members) {
    throw matrix_.place().error(
        "matrix", fmt::format("it has {:.15g} runs, past the limit of {}; try fewer with sweep.sample", wanted * seeds,
                              config::most_members));
  }

  // A larger sample begins with the smaller one, so raising it goes on from there.
  Random random(options_.seed, "sample");
  std::vector<Choices> settings;
  std::set<Choices> seen;
  while (static_cast<double>(settings.size()) < wanted) {
    Choices choices(sizes.size());
    for (std::size_t i = sizes.size(), left = settings.size(); i-- > 0; left /= sizes[i]) {
      choices[i] = options_.sample ? random.below(sizes[i]) : left % sizes[i];
    }
    if (seen.insert(choices).second) settings.push_back(choices);
  }
  return settings;
}

bool Members::varies_only_the_seed() const {
  return std::ranges::all_of(matrix_.axes(),
                             [](const config::Axis& axis) { return axis.key == "seed" || axis.values.size() == 1; });
}

Experiment Members::experiment_of(const Member& member) const { return as_member(config_of(member).experiment()); }

Experiment Members::Checked::experiment_of(std::size_t index) const {
  Experiment experiment = planned.at(members[index].first).first;
  experiment.seed = members[index].second;
  return experiment;
}

void Members::check_one(const Member& member, Experiment experiment, const SweepRequest& request,
                        Checked& checked) const {
  const fs::path folder = request.train.out / member.name;
  check_ranks(experiment, request.ranks);
  for (const ExportOptions& one : experiment.exports) {
    if (!one.out.empty()) throw OptionError("exports", "in a sweep, each run exports to its own folder; remove out");
  }
  checked.threads = std::max(checked.threads, static_cast<std::size_t>(experiment.run.threads));
  checked.mode &= mode_for(experiment);
  const bool goes_on = holds_a_run(folder) && !request.train.restart;
  const std::optional<Provenance> earlier = goes_on ? Provenance::of(folder) : std::nullopt;
  // A halving run has had a part of the budget, which is not one to keep.
  const auto budget = std::pair(experiment.train.steps, experiment.train.epochs);
  if (earlier) experiment = earlier->keep_defaults(std::move(experiment), folder);
  if (options_.halvings > 0) std::tie(experiment.train.steps, experiment.train.epochs) = budget;

  const std::int64_t seed = std::exchange(experiment.seed, 0);
  const std::uint64_t hash = stable_hash(fmt::format("{}{}", to_yaml(experiment), defaulted_keys(experiment)));
  checked.members.emplace_back(hash, experiment.seed = seed);
  if (!checked.planned.contains(hash) || member.setting == checked.plans.size()) {
    const Verbosity verbosity = checked.plans.empty() ? request.train.verbosity : Verbosity::quiet;
    TaskPlan plan = plan_task(experiment, {make_callbacks(verbosity, request.train.should_stop)});
    plan.encoding = {};
    plan.rows = {};
    check_exports(experiment, plan.net, folder);
    if (options_.halvings > 0 && plan.evaluate_every == 0) {
      throw OptionError("eval", "sweep.halvings needs evaluations, and there are none");
    }
    checked.planned[hash] = {experiment, plan.sources};
    if (member.setting == checked.plans.size()) checked.plans.push_back(std::move(plan));
  }
  if (!goes_on) return;
  const Changes changes = compare_settings(Config(written_tree(folder), {}).experiment(),
                                           checked.experiment_of(checked.members.size() - 1), folder);
  if (!changes.affect_end && !read_result(folder)["metrics"].empty()) refuse_idle_changes(changes, folder);
  const std::vector<std::string> changed =
      earlier ? earlier->changed_among(checked.planned.at(hash).second) : std::vector<std::string>();
  if (changed.empty() || (changed.front().starts_with("env.") && read_result(folder)["metrics"].empty())) return;
  throw InputError(
      fmt::format("{} has changed since {} was trained, so old and new runs would not compare; add --restart, or "
                  "choose another --out",
                  fmt::join(changed, " and "), folder.string()));
}

Members::Checked Members::check(const SweepRequest& request) const {
  if (!request.train.out.empty() && holds_a_run(request.train.out)) {
    throw InputError(request.train.out.string() + " is a run; choose another --out");
  }
  Checked checked;
  Json first;
  std::map<std::string, std::string> owners;
  for (const Member& member : all_) {
    if (request.train.should_stop()) throw Error("stopped while checking the runs");
    Json patch;
    try {
      config_of(member).use([&](const Experiment& given) {
        check_one(member, as_member(given), request, checked);
        const Json settings = config::to_json(checked.experiment_of(checked.members.size() - 1));
        if (first.is_null()) checked.list = dump(first = settings) + '\n';
        patch = Json::diff(first, settings);
      });
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}\nin the run {}", error.what(), member.name));
    }
    for (const std::string& identity : {member.name, dump(patch)}) {
      const auto [owner, is_new] = owners.emplace(identity, member.name);
      if (!is_new) {
        throw matrix_.place().error("matrix", fmt::format("{} is the same run as {}", member.name, owner->second));
      }
    }
    checked.list += dump({{"name", member.name}, {"patch", patch}}) + '\n';
  }
  return checked;
}

std::pair<std::string, Config> find_member(const fs::path& file, const std::vector<std::string>& overrides,
                                           std::int64_t index) {
  if (file.extension() == ".jsonl") return read_member(file, overrides, index);
  const Members members(config::Matrix(file, overrides));
  if (members.options().halvings > 0) {
    throw InputError("--index cannot be combined with sweep.halvings, which compares all runs");
  }
  if (index < 0 || index >= std::ssize(members.all())) throw no_such_index(index, members.all().size());
  const Member& member = members.all()[static_cast<std::size_t>(index)];
  return {member.name, members.config_of(member)};
}

Experiment with_own_mirror(Experiment experiment, const std::string& name) {
  std::string& address = experiment.run.mirror;
  if (!address.empty()) address = ObjectStore(address).address() + (address.ends_with(':') ? "" : "/") + name;
  return experiment;
}

Experiment as_member(Experiment experiment) {
  experiment.run.threads = std::max<std::int64_t>(experiment.run.threads, 1);
  return experiment;
}

fs::path logs_folder(const fs::path& out) { return absolute(out).lexically_normal() / "logs"; }

fs::path list_file(const fs::path& out, const std::string& list) {
  return logs_folder(out) / fmt::format("members-{:016x}.jsonl", stable_hash(list));
}

std::vector<std::string> member_command(const SweepRequest& request, const std::string& mpirun, const fs::path& list) {
  std::vector<std::string> words;
  // Each mpirun would otherwise bind its ranks to the same first cores.
  if (request.ranks > 1) words = {mpirun, "--bind-to", "none", "--oversubscribe", "-n", std::to_string(request.ranks)};
  words.insert(words.end(),
               {request.program, "sweep", list, "--out", logs_folder(request.train.out).parent_path(), "--index"});
  return words;
}

FolderLock prepare_folder(const Members& members, const TrainRequest& request) {
  std::error_code failure;
  fs::create_directories(logs_folder(request.out), failure);
  if (failure) throw InputError(fmt::format("{}: cannot make the folder: {}", request.out.string(), failure.message()));
  FolderLock lock(logs_folder(request.out));
  write_origin_of(request.out, request.config);
  std::vector<const Member*> old;
  for (const Member& member : members.all()) {
    if (request.restart && holds_a_run(request.out / member.name)) old.push_back(&member);
  }
  // None is emptied if any is in use.
  for (const Member* member : old) std::ignore = FolderLock(request.out / member->name);
  for (const Member* member : old) RunWriter(request.out / member->name).reset();
  for (const Member& member : members.all()) {
    const std::string address =
        request.restart ? with_own_mirror(members.experiment_of(member), member.name).run.mirror : "";
    if (!address.empty()) Mirror(address, {}, {}).claim(true);
  }
  return lock;
}

}  // namespace knurl::sweep
