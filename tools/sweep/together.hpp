// Training a sweep's members as one population on a GPU.
#pragma once

#include "runners/population/obstacles.hpp"
#include "tools/sweep/pool.hpp"

namespace knurl::sweep {

struct PopulationJob {
  population::MemberPlan plan;
  std::filesystem::path folder;
  std::function<void(const Child::End&, const std::string&)> on_failure;
};

/// As `run_jobs`. Throws InputError if they do not fit on the GPU, and Error if it disagrees with the CPU.
void run_together(const Gpu& gpu, const std::vector<PopulationJob>& jobs, const TrainRequest& request);

}  // namespace knurl::sweep
