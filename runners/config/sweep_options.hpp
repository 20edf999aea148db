// The `sweep` section of a config, and the flags of `knurl sweep`.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/option.hpp"
#include "knurl/runners/run.hpp"

namespace knurl::sweep {

struct KubernetesOptions {
  std::string image = "knurl:latest";
  std::string volume_claim{};
  std::filesystem::path mount_path{};
  std::string memory{};
  std::string secret{};
};

struct SweepOptions {
  std::optional<std::int64_t> sample{};
  std::int64_t seed = 0;
  std::int64_t halvings = 0;
  std::int64_t halving_factor = 2;
  Settings slurm{};
  KubernetesOptions kubernetes{};
};

[[nodiscard]] Section describe(SweepOptions& options);
[[nodiscard]] Section describe(KubernetesOptions& options);

struct SweepRequest {
  /// Its `out` is the folder of the runs.
  TrainRequest train{};
  /// The knurl that runs each member.
  std::filesystem::path program{};
  std::optional<std::int64_t> jobs{};
  std::size_t ranks = 1;
};

}  // namespace knurl::sweep
