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

/// Containers and batch jobs are limited by their control group, or by any group above it.
std::vector<fs::path> control_groups() {
  std::vector<fs::path> folders;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (fs::path group = line.substr(3);; group = group.parent_path()) {
      folders.push_back("/sys/fs/cgroup" / group.relative_path());
      if (!group.has_relative_path()) break;
    }
  }
  return folders;
}

double usable_bytes() {
  double limit = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0) limit = std::min(limit, static_cast<double>(space.rlim_cur));

  for (const fs::path& group : control_groups()) {
    std::ifstream file(group / "memory.max");
    if (double bytes = 0; file >> bytes) limit = std::min(limit, bytes);
  }
  return limit;
}

}  // namespace

void require_memory(const std::string& key, std::string_view what, double bytes) {
  static const double limit = usable_bytes();
  if (bytes <= limit) return;
  throw OptionError(key, fmt::format("{} cannot fit: it needs {:.1f} GB of memory, and this process may use {:.1f} GB",
                                     what, bytes / 1e9, limit / 1e9));
}

std::size_t usable_cores() {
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
  for (const fs::path& group : control_groups()) {
    std::ifstream file(group / "cpu.max");
    if (std::size_t quota = 0, period = 1; file >> quota >> period) count = std::min(count, quota / period);
  }
  return std::max<std::size_t>(count, 1);
}

}  // namespace knurl
