#include "tools/sweep/halving.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>
#include <sstream>

#include "runners/store/mirror.hpp"
#include "runners/store/run_folder.hpp"
#include "runners/tasks/progress.hpp"
#include "runners/train/ranks/ranks.hpp"
#include "tools/compare/stored_run.hpp"

namespace knurl::sweep {

namespace fs = std::filesystem;

Rungs::Rungs(const Members& members, const Members::Checked& checked, std::size_t index, std::size_t ranks)
    : setting(members.all()[index].setting), factor(members.options().halving_factor) {
  const TaskPlan& plan = checked.plans[setting];
  std::tie(best_by, lower_is_better) = std::tie(plan.best_by, plan.lower_is_better);
  const std::int64_t stride = plan.stride * static_cast<std::int64_t>(plan.has_state_by_rank ? ranks : 1);
  for (std::int64_t strides = (plan.steps - 1) / stride + 1; std::ssize(budgets) <= members.options().halvings;
       strides = (strides - 1) / factor + 1) {
    budgets.push_back(strides * stride);
  }
}

double Rungs::score_in(const fs::path& run, std::int64_t halvings) const {
  double best = -HUGE_VAL;
  for (const auto [step, score] : read_series(run, "eval/" + best_by)) {
    if (step <= budgets.at(halvings)) best = std::max(best, lower_is_better ? -score : score);
  }
  return best;
}

std::set<std::size_t> best_settings(const std::map<std::size_t, std::vector<double>>& scores, std::int64_t factor) {
  std::vector<std::pair<double, std::size_t>> ranking;
  ranking.reserve(scores.size());
  for (const auto& [setting, own] : scores) {
    ranking.emplace_back(-std::accumulate(own.begin(), own.end(), 0.0) / static_cast<double>(own.size()), setting);
  }
  std::ranges::sort(ranking);
  std::set<std::size_t> kept;
  for (std::size_t place = 0; place * static_cast<std::size_t>(factor) < ranking.size(); ++place) {
    kept.insert(ranking[place].second);
  }
  return kept;
}

void mark_pruned(const fs::path& folder, const RunOptions& run) {
  Json result = read_result(folder);
  result["status"] = "pruned";
  replace_file(result_file(folder), {dump(result), "\n"});
  if (run.mirror.empty()) return;
  const Mirror::Warn warn = make_callbacks(Verbosity::normal).warn;
  try {
    Mirror mirror(run.mirror, folder, warn);
    mirror.claim(false);
    mirror.start(false);
    mirror.finish();
  } catch (const Error& error) {
    warn(std::string("the store has the run, but not that it was pruned: ") + error.what());
  }
}

std::string ClusterPruning::with_rungs(const Members& members, const Members::Checked& checked, std::size_t ranks) {
  std::istringstream lines(checked.list);
  std::string list;
  std::getline(lines, list);
  std::size_t index = 0;
  for (std::string line; std::getline(lines, line); ++index) {
    ParsedJson member = ParsedJson::parse(line);
    member["rungs"] = Rungs(members, checked, index, ranks);
    list += '\n' + member.dump();
  }
  return list + '\n';
}

ClusterPruning::ClusterPruning(const fs::path& list, std::size_t index, fs::path out, std::string mirror)
    : index_(index), out_(std::move(out)), mirror_(std::move(mirror)) {
  std::ifstream lines(list);
  std::string line;
  for (std::getline(lines, line);
       list.extension() == ".jsonl" && std::getline(lines, line) && line.find(R"("rungs":)") != std::string::npos;) {
    naming_file(list, [&] {
      const auto member = ParsedJson::parse(line);
      members_.emplace_back(member.at("name").get<std::string>(), member.at("rungs").get<Rungs>());
    });
  }
}

Result ClusterPruning::train(const Experiment& experiment, const TrainRequest& request, const Team& team) const {
  if (members_.empty()) return knurl::train(experiment, request, team);
  if (team.leads() && !mirror_.empty()) Mirror(experiment.run.mirror, request.out, {}).restore(request.should_stop);
  for (std::int64_t halvings = std::ssize(own().budgets) - 1; halvings > 0; --halvings) {
    Experiment rung = experiment;
    rung.train.steps = own().budgets.at(halvings);
    rung.train.epochs.reset();
    if (team.any(team.leads() && saved_step(request.out) > rung.train.steps)) continue;
    const bool was_pruned =
        read_result(request.out)["status"] == "pruned" && saved_step(request.out) == rung.train.steps;
    Result result = knurl::train(rung, request, team);
    if (result.status != Status::finished) return result;
    if (team.any(team.leads() && !was_pruned && goes_on(halvings))) continue;
    if (team.leads()) mark_pruned(request.out, experiment.run);
    return result;
  }
  return knurl::train(experiment, request, team);
}

bool ClusterPruning::goes_on(std::int64_t halvings) const {
  const TemporaryPath copy;
  try {
    const auto is_log = [](const Snapshot& /*snapshot*/, const std::string& file) { return file == metrics_file({}); };
    if (!mirror_.empty()) {
      SnapshotReader(ObjectStore(mirror_), copy.path() / ".objects", false).copy_to(copy.path(), is_log);
    }
  } catch (const InputError&) {
    return true;  // A store that is down stops no training.
  }
  std::map<std::size_t, std::vector<double>> scores;
  for (const auto& [name, rungs] : members_) {
    const fs::path run = (mirror_.empty() || &rungs == &own() ? out_ : copy.path()) / name;
    if (last_step(run) >= rungs.budgets.at(halvings)) scores[rungs.setting].push_back(rungs.score_in(run, halvings));
  }
  return best_settings(scores, own().factor).contains(own().setting);
}

}  // namespace knurl::sweep
