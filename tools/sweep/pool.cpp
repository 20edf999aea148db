#include "tools/sweep/pool.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>
#include <fstream>
#include <list>
#include <thread>

#include "core/files.hpp"
#include "runners/tasks/progress.hpp"

namespace knurl::sweep {
namespace {

struct Running {
  explicit Running(const Job& of)
      : job(of),
        log(open(job.log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666)),
        log_start(log ? lseek(log.get(), 0, SEEK_END) : throw write_failure(job.log)),
        child(job.command, "", log.get()) {}

  /// From its first error on, or else how it ended.
  [[nodiscard]] std::string failure_message(const Child::End& end) const {
    std::ifstream in(job.log);
    in.seekg(log_start);
    std::string words;
    for (std::string line; std::getline(in, line) && words.size() < 4000;) {
      if (!words.empty()) words += '\n' + line;
      if (words.empty() && line.starts_with("error: ")) words = line.substr(line.find(' ') + 1);
    }
    return words.empty() ? fmt::format("it {}; see {}", end.words, job.log.string()) : words;
  }

  const Job& job;
  Descriptor log;
  off_t log_start;
  Child child;
};

}  // namespace

void run_jobs(const std::vector<Job>& jobs, std::size_t at_once, const TrainRequest& request) {
  Progress progress(request.verbosity, std::ssize(jobs), "");
  std::list<Running> running;
  std::size_t started = 0;
  std::size_t failed = 0;
  bool stops = false;
  const auto has_ended = [&](const Running& one) {
    const auto end = one.child.end();
    if (!end || stops) return end.has_value();
    if (end->status != 0) {
      ++failed;
      progress.end_line();
      one.job.on_failure(*end, one.failure_message(*end));
    } else if (request.verbosity == Verbosity::verbose) {
      progress.note("Finished " + one.job.name);
    }
    return true;
  };

  while (!running.empty() || (started < jobs.size() && !stops)) {
    if (request.should_stop() && !std::exchange(stops, true)) {
      for (const Running& one : running) one.child.send(SIGTERM);
    }
    running.remove_if(has_ended);
    while (running.size() < at_once && started < jobs.size() && !stops) running.emplace_back(jobs[started++]);
    if (progress.is_due(Clock::now())) {
      const std::size_t ended = started - running.size();
      auto done = static_cast<double>(ended);
      for (const Running& one : running) done += one.job.share();
      progress.draw(done / static_cast<double>(jobs.size()),
                    fmt::format("{}/{} runs, {} running, {} failed", ended, jobs.size(), running.size(), failed));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

}  // namespace knurl::sweep
