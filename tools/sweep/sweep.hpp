// Running a sweep, here or on a cluster.
#pragma once

#include "tools/sweep/members.hpp"

namespace knurl::sweep {

/// Runs what is left, and returns each member's result.json, or its `status` and `run_dir` where it has none.
[[nodiscard]] Json run_here(const Members& members, const SweepRequest& request);

struct Submission {
  std::vector<std::string> command;
  /// Its stdin: a script, or manifests.
  std::string text;
};

// These check every member, and write nothing.
/// One for each job array.
[[nodiscard]] std::vector<Submission> for_slurm(const Members& members, const SweepRequest& request);
[[nodiscard]] Submission for_kubernetes(const Members& members, SweepRequest request);

/// Returns what the command printed. Throws Error with that if it fails.
[[nodiscard]] std::string submit(const Submission& submission, const std::function<bool()>& should_stop);

}  // namespace knurl::sweep
