// The memory and cores that this process may use.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "knurl/core/error.hpp"

namespace knurl {

/// Throws OptionError on `key` if `bytes` are more than this process may use, before the system would kill it.
void require_memory(const std::string& key, std::string_view what, double bytes);

/// While one exists, `require_memory` on its thread refuses nothing and only takes note, for a job on another machine.
struct MemoryEstimate {
  MemoryEstimate();
  MemoryEstimate(const MemoryEstimate&) = delete;
  MemoryEstimate& operator=(const MemoryEstimate&) = delete;
  ~MemoryEstimate();

  /// The most that was asked for on each key.
  std::map<std::string, double> bytes;
};

/// `root` holds /proc and /sys.
[[nodiscard]] double usable_bytes(const std::filesystem::path& root = "/");

/// The physical cores that this process may run on, within its control group's quota.
[[nodiscard]] std::size_t usable_cores(const std::filesystem::path& root = "/");

}  // namespace knurl
