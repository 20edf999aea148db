// Running commands, a few at a time, under one progress display.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/child.hpp"
#include "knurl/runners/run.hpp"

namespace knurl::sweep {

struct Job {
  std::string name;
  std::vector<std::string> command;
  /// Takes all that it prints.
  std::filesystem::path log;
  /// How much of it is done, from 0 to 1.
  std::function<double()> share;
  /// Called with its last words, unless it succeeds or was asked to stop.
  std::function<void(const Child::End&, const std::string&)> on_failure;
};

/// Once `should_stop` says so, it starts no more, and waits while those that are running save.
void run_jobs(const std::vector<Job>& jobs, std::size_t at_once, const TrainRequest& request);

}  // namespace knurl::sweep
