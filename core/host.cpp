#include "core/host.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <vector>

#include "knurl/core/error.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

/// Containers and batch jobs are limited by their control group, or by any group above it. Version 1 has a tree for
/// each controller, and version 2 has one.
std::vector<fs::path> control_groups(const fs::path& root) {
  std::vector<fs::path> folders;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string id, controllers, path;
       std::getline(std::getline(std::getline(groups, id, ':'), controllers, ':'), path);) {
    for (fs::path group = path;; group = group.parent_path()) {
      folders.push_back(root / "sys/fs/cgroup" / controllers / group.relative_path());
      if (!group.has_relative_path()) break;
    }
  }
  return folders;
}

thread_local MemoryEstimate* estimate = nullptr;

}  // namespace

double usable_bytes(const fs::path& root) {
  double limit = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0) limit = std::min(limit, static_cast<double>(space.rlim_cur));

  for (const fs::path& group : control_groups(root)) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      std::ifstream file(group / name);
      if (double bytes = 0; file >> bytes) limit = std::min(limit, bytes);
    }
  }
  return limit;
}

MemoryEstimate::MemoryEstimate() { estimate = this; }
MemoryEstimate::~MemoryEstimate() { estimate = nullptr; }

void require_memory(const std::string& key, std::string_view what, double bytes) {
  if (estimate != nullptr) return void(estimate->bytes[key] = std::max(estimate->bytes[key], bytes));
  static const double limit = usable_bytes();
  if (bytes <= limit) return;
  throw OptionError(key, fmt::format("{} cannot fit: it needs {:.1f} GB of memory, and this process may use {:.1f} GB",
                                     what, bytes / 1e9, limit / 1e9));
}

std::size_t usable_cores(const fs::path& root) {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof(allowed), &allowed);
  std::set<std::string> cores;  // The threads of one core list the same siblings.
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &allowed) == 0) continue;
    std::string siblings = std::to_string(cpu);
    std::ifstream(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu)) >> siblings;
    cores.insert(siblings);
  }
  std::size_t count = cores.size();
  for (const fs::path& group : control_groups(root)) {
    std::ifstream quotas(group / "cpu.cfs_quota_us");
    std::ifstream periods(group / "cpu.cfs_period_us");
    if (std::int64_t quota = 0, period = 1; quotas >> quota && periods >> period && quota > 0) {
      count = std::min(count, static_cast<std::size_t>(quota / period));
    }
    std::ifstream file(group / "cpu.max");
    if (std::size_t quota = 0, period = 1; file >> quota >> period) count = std::min(count, quota / period);
  }
  return std::max<std::size_t>(count, 1);
}

}  // namespace knurl
