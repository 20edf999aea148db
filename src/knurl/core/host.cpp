#include "knurl/core/host.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "knurl/core/error.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

double usable_bytes() {
  double limit = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
  if (rlimit space{}; getrlimit(RLIMIT_AS, &space) == 0) limit = std::min(limit, static_cast<double>(space.rlim_cur));

  // Containers and batch jobs are limited by their control group, or by any group above it.
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (fs::path group = line.substr(3);; group = group.parent_path()) {
      std::ifstream file("/sys/fs/cgroup" / group.relative_path() / "memory.max");
      if (double bytes = 0; file >> bytes) limit = std::min(limit, bytes);
      if (!group.has_relative_path()) break;
    }
  }
  return limit;
}

// Found while the library loads: the loader may know it by a relative path, and programs change folder.
const fs::path library_folder = [] {
  Dl_info info{};
  dladdr(reinterpret_cast<void*>(&usable_bytes), &info);
  return fs::weakly_canonical(info.dli_fname).parent_path();
}();

}  // namespace

void require_memory(const std::string& key, std::string_view what, double bytes) {
  static const double limit = usable_bytes();
  if (bytes <= limit) return;
  throw OptionError(key, fmt::format("{} cannot fit: it needs {:.1f} GB of memory, and this process may use {:.1f} GB",
                                     what, bytes / 1e9, limit / 1e9));
}

fs::path parts_folder() { return library_folder / "knurl"; }

void* load_function(const fs::path& library, const char* name) {
  // Never closed: a library may have started threads or registered exit handlers.
  void* handle = dlopen(fs::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) throw InputError(dlerror());
  return dlsym(handle, name);
}

}  // namespace knurl
