#include "tools/sweep/together.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <atomic>
#include <thread>

#include "knurl/runners/hook.hpp"
#include "runners/population/population.hpp"
#include "runners/tasks/progress.hpp"
#include "runners/train/ranks/ranks.hpp"

namespace knurl::sweep {
namespace {

/// Each member has a thread, and keeps a few files open.
std::size_t most_members_at_once() {
  constexpr rlim_t files_each = 8;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = std::min<rlim_t>(files.rlim_max, 1 << 20);
  setrlimit(RLIMIT_NOFILE, &files);
  getrlimit(RLIMIT_NOFILE, &files);
  return std::clamp<std::size_t>(files.rlim_cur / files_each, 1, 2048);
}

struct Outcome final : Hook {
  void on_step_end(Training& run) override {
    share = static_cast<double>(run.step()) / static_cast<double>(run.budget());
  }

  std::atomic<double> share = 0;
  std::atomic<bool> has_ended = false;
  int status = 0;
  std::string cause;
};

void run_wave(const Gpu& gpu, std::span<const PopulationJob> jobs, const TrainRequest& request) {
  std::vector<population::MemberPlan> plans;
  std::vector<std::shared_ptr<Outcome>> outcomes;
  for (const PopulationJob& job : jobs) {
    plans.push_back(job.plan);
    outcomes.push_back(std::make_shared<Outcome>());
  }
  population::Population population(gpu, std::move(plans));
  const auto train_member = [&](std::size_t index) {
    Outcome& own = *outcomes[index];
    try {
      const TrainRequest quiet{jobs[index].folder, false, Verbosity::quiet, request.should_stop, {outcomes[index]}};
      std::ignore = train(jobs[index].plan.experiment, quiet, Team::alone(),
                          [&](Experiment& experiment, const TaskSetting& setting) {
                            return population.make_task(index, experiment, setting);
                          });
    } catch (const std::exception& error) {
      own.status = dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1;
      own.cause = error.what();
    }
    population.leave(index);
    own.has_ended = true;
  };

  std::vector<std::jthread> threads;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    try {
      threads.emplace_back(train_member, index);
    } catch (const std::system_error& error) {
      population.leave(index);
      outcomes[index]->status = 2;
      outcomes[index]->cause = fmt::format("it got no thread: {}", error.what());
      outcomes[index]->has_ended = true;
    }
  }
  Progress progress(request.verbosity, std::ssize(jobs), "");
  for (std::size_t ended = 0; ended < jobs.size(); std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    ended = static_cast<std::size_t>(
        std::ranges::count_if(outcomes, [](const auto& own) { return own->has_ended.load(); }));
    if (!progress.is_due(Clock::now())) continue;
    double done = 0;
    for (const auto& own : outcomes) done += own->has_ended ? 1 : std::min(own->share.load(), 1.0);
    progress.draw(done / static_cast<double>(jobs.size()), fmt::format("{}/{} runs", ended, jobs.size()));
  }
  progress.end_line();
  progress.note(fmt::format("The population took {:.3f} s from its first step to its last", population.seconds()));
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    if (outcomes[index]->status != 0) jobs[index].on_failure({outcomes[index]->status, ""}, outcomes[index]->cause);
  }
}

}  // namespace

void run_together(const Gpu& gpu, const std::vector<PopulationJob>& jobs, const TrainRequest& request) {
  if (jobs.empty()) return;
  population::check_against_cpu(gpu, jobs.front().plan);
  const std::size_t most = most_members_at_once();
  for (std::size_t first = 0; first < jobs.size() && !request.should_stop(); first += most) {
    run_wave(gpu, std::span(jobs).subspan(first, std::min(most, jobs.size() - first)), request);
  }
}

}  // namespace knurl::sweep
