// A sweep on this machine. It keeps no state: all that is left to do follows from the run folders.
#include "tools/sweep/sweep.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <numeric>

#include "core/files.hpp"
#include "core/host.hpp"
#include "runners/store/changes.hpp"
#include "runners/store/mirror.hpp"
#include "runners/store/provenance.hpp"
#include "runners/store/run_folder.hpp"
#include "runners/store/steering.hpp"
#include "runners/tasks/progress.hpp"
#include "runners/train/ranks/ranks.hpp"
#include "tools/compare/stored_run.hpp"
#include "tools/sweep/halving.hpp"
#include "tools/sweep/together.hpp"

namespace knurl::sweep {
namespace {

namespace fs = std::filesystem;
using Indices = std::vector<std::size_t>;

/// What is left to do follows from the run folders, so those in a store must be here first.
Members::Checked check_with_stored_runs(const Members& members, const SweepRequest& request) {
  Members::Checked checked = members.check(request);
  bool has_more = false;
  for (std::size_t index = 0; index < members.all().size() && !request.train.restart; ++index) {
    const std::string& name = members.all()[index].name;
    const std::string address = with_own_mirror(checked.experiment_of(index), name).run.mirror;
    has_more |= !address.empty() && Mirror(address, request.train.out / name, {}).restore(request.train.should_stop);
  }
  return has_more ? members.check(request) : checked;
}

class Sweep {
 public:
  Sweep(const Members& members, const SweepRequest& request)
      : members_(members),
        request_(request),
        checked_(check_with_stored_runs(members, request)),
        command_(member_command(request, request.ranks > 1 ? mpirun_program() : "",
                                list_file(request.train.out, checked_.list))),
        progress_(request.train.verbosity, 0, "") {}

  Json run() {
    const FolderLock lock = prepare_folder(members_, request_.train);
    replace_file(list_file(request_.train.out, checked_.list), {checked_.list}, checked_.mode);
    is_population_ = can_train_together();
    const std::size_t jobs = is_population_ ? 0 : count_jobs();

    Indices alive(members_.all().size());
    std::iota(alive.begin(), alive.end(), 0);
    for (std::int64_t halvings = members_.options().halvings; halvings >= 0; --halvings) {
      train(alive, halvings, jobs);
      // The board may have stopped one, which would be ranked on too few evaluations.
      const auto was_stopped = [&](std::size_t index) {
        return read_result(folder_of(index))["status"] == "interrupted";
      };
      is_cut_off_ = request_.train.should_stop() || std::ranges::any_of(alive, was_stopped);
      if (is_cut_off_) break;
      for (const std::size_t index : alive) {
        const bool has_trained = exists(result_file(folder_of(index))) ||
                                 (halvings > 0 && saved_step(folder_of(index)) >= steps_of(index, halvings));
        if (!has_trained && !failures_.contains(index) && last_step(folder_of(index)) <= steps_of(index, halvings)) {
          fail(index, {}, "it ended with no result");
        }
      }
      std::erase_if(alive, [&](std::size_t index) { return failures_.contains(index); });
      if (halvings > 0) prune(alive, halvings);
    }
    Json results = Json::array();
    for (std::size_t index = 0; index < members_.all().size(); ++index) {
      results.push_back(result_of(index, alive));
    }
    return results;
  }

 private:
  [[nodiscard]] const TaskPlan& plan_of(std::size_t index) const {
    return checked_.plans[members_.all()[index].setting];
  }
  [[nodiscard]] Experiment experiment_of(std::size_t index) const {
    return with_own_mirror(checked_.experiment_of(index), members_.all()[index].name);
  }
  [[nodiscard]] Rungs rungs_of(std::size_t index) const { return {members_, checked_, index, request_.ranks}; }
  [[nodiscard]] fs::path folder_of(std::size_t index) const {
    return logs_folder(request_.train.out).parent_path() / members_.all()[index].name;
  }

  [[nodiscard]] std::optional<std::string> find_obstacle(std::size_t index) const {
    const Experiment own = checked_.experiment_of(index);
    const Experiment first = checked_.experiment_of(0);
    if (plan_of(index).backend.gpu != plan_of(0).backend.gpu) return "runs on different devices";
    if (request_.ranks > 1) return "several ranks";
    if (!steering::read_edits(folder_of(index)).empty()) return "a run that the board has edited";
    if (auto found = population::find_obstacle(own, plan_of(index))) return found;
    if (population::cuda_extension_of(own.env) != population::cuda_extension_of(first.env) ||
        (own.agent.type == AgentType::ppo) != (first.agent.type == AgentType::ppo)) {
      return "different environments, or PPO beside DQN";
    }
    return std::nullopt;
  }

  [[nodiscard]] bool can_train_together() const {
    if (plan_of(0).backend.gpu == nullptr) return false;
    for (std::size_t index = 0; index < members_.all().size(); ++index) {
      const std::optional<std::string> obstacle = find_obstacle(index);
      if (!obstacle) continue;
      progress_.note(fmt::format("Training member by member, as the population's kernels cannot run {}", *obstacle));
      return false;
    }
    progress_.note(fmt::format("{} runs in {}, as one population on {}", members_.all().size(),
                               request_.train.out.string(), plan_of(0).backend.gpu->name()));
    return true;
  }

  [[nodiscard]] std::size_t count_jobs() const {
    const std::size_t each = checked_.threads * request_.ranks;
    const std::size_t cores = usable_cores();
    const std::size_t jobs =
        std::min(members_.all().size(), request_.jobs                       ? static_cast<std::size_t>(*request_.jobs)
                                        : plan_of(0).backend.gpu != nullptr ? 1
                                                                            : std::max<std::size_t>(cores / each, 1));
    progress_.note(fmt::format("{} runs in {}, {} at a time, each on {} thread{}", members_.all().size(),
                               request_.train.out.string(), jobs, each, each == 1 ? "" : "s"));
    if (members_.options().halvings > 0 && members_.varies_only_the_seed()) {
      progress_.note("warning: only the seed varies, so halving keeps the lucky ones, whose scores flatter the config");
    }
    if (jobs * each > cores) progress_.note(fmt::format("warning: that is {} threads on {} cores", jobs * each, cores));
    return jobs;
  }

  /// A member's budget, while so many halvings are still to come.
  [[nodiscard]] std::int64_t steps_of(std::size_t index, std::int64_t halvings) const {
    return rungs_of(index).budgets.at(halvings);
  }

  /// Whether it came to an end with just these settings.
  [[nodiscard]] bool has_ended(std::size_t index, std::int64_t halvings) const {
    const fs::path folder = folder_of(index);
    if (read_result(folder)["metrics"].empty()) return false;
    Experiment wanted = experiment_of(index);
    if (halvings > 0) {
      wanted.train.steps = steps_of(index, halvings);
      wanted.train.epochs.reset();
    }
    return compare_settings(Config(written_tree(folder), {}).experiment(), wanted, folder).lines.empty();
  }

  void train(const Indices& alive, std::int64_t halvings, std::size_t at_once) {
    std::vector<Job> jobs;
    std::vector<PopulationJob> together;
    for (const std::size_t index : alive) {
      const std::int64_t steps = steps_of(index, halvings);
      const fs::path folder = folder_of(index);
      if (has_ended(index, 0) ||
          (halvings > 0 && (std::max(last_step(folder), saved_step(folder)) > steps || has_ended(index, halvings)))) {
        continue;
      }
      const std::string& name = members_.all()[index].name;
      jobs.push_back(
          {name, command_, logs_folder(request_.train.out) / (name + ".log"),
           [=] { return std::min(static_cast<double>(last_step(folder)) / static_cast<double>(steps), 1.0); },
           [this, index](const auto& end, const std::string& cause) { fail(index, end, cause); }});
      jobs.back().command.push_back(std::to_string(index));
      if (halvings > 0) jobs.back().command.push_back(fmt::format("train.steps={}", steps));
      if (!is_population_) continue;
      Experiment experiment = experiment_of(index);
      if (halvings > 0) experiment.train.steps = steps;
      together.push_back({{std::move(experiment), plan_of(index).env.value()}, folder, jobs.back().on_failure});
    }
    if (jobs.size() < alive.size()) {
      progress_.note(fmt::format("{} of {} are already done", alive.size() - jobs.size(), alive.size()));
    }
    is_population_ ? run_together(*plan_of(0).backend.gpu, together, request_.train)
                   : run_jobs(jobs, at_once, request_.train);
  }

  void fail(std::size_t index, const Child::End& end, const std::string& cause) {
    std::cerr << fmt::format("{} failed: {}\n", members_.all()[index].name, cause);
    const fs::path folder = folder_of(index);
    failures_[index] = {{"status", "failed"}, {"run_dir", folder.string()}, {"error", cause}};
    // One that was refused has changed nothing, and its folder may be someone else's.
    if (end.status != 2 && holds_a_run(folder)) replace_file(result_file(folder), {dump(failures_[index]), "\n"});
  }

  void prune(Indices& alive, std::int64_t halvings) {
    std::map<std::size_t, std::vector<double>> scores;
    for (const std::size_t index : alive) {
      scores[members_.all()[index].setting].push_back(rungs_of(index).score_in(folder_of(index), halvings));
    }
    const std::set<std::size_t> kept = best_settings(scores, members_.options().halving_factor);
    progress_.note(fmt::format("Keeping the best {} of {} settings", kept.size(), scores.size()));

    std::erase_if(alive, [&](std::size_t index) {
      if (kept.contains(members_.all()[index].setting)) return false;
      if (read_result(folder_of(index)).value("status", "") == "finished" && !has_ended(index, 0)) {
        mark_pruned(folder_of(index), experiment_of(index).run);
      }
      return true;
    });
  }

  [[nodiscard]] Json result_of(std::size_t index, const Indices& alive) const {
    if (failures_.contains(index)) return failures_.at(index);
    Json result = read_result(folder_of(index));
    const bool is_cut_off = is_cut_off_ && std::ranges::binary_search(alive, index) && !has_ended(index, 0);
    if (is_cut_off || result.empty()) result["status"] = "interrupted";
    result["run_dir"] = folder_of(index).string();
    return result;
  }

  const Members& members_;
  const SweepRequest& request_;
  Members::Checked checked_;
  std::vector<std::string> command_;
  Progress progress_;
  bool is_population_ = false;
  bool is_cut_off_ = false;
  /// The results of those that failed.
  std::map<std::size_t, Json> failures_;
};

}  // namespace

Json run_here(const Members& members, const SweepRequest& request) { return Sweep(members, request).run(); }

}  // namespace knurl::sweep
