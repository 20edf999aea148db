#include "runners/store/run_lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <cerrno>
#include <cstring>
#include <thread>

#include "knurl/core/error.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

Descriptor open_folder(const fs::path& path) {
  Descriptor folder(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!folder) throw InputError(fmt::format("{}: cannot open the run folder: {}", path.string(), std::strerror(errno)));
  return folder;
}

/// Any other failure means a file system without locks, which is no reason not to train.
bool is_refused(const Descriptor& folder, int kind) {
  return flock(folder.get(), kind | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

}  // namespace

Descriptor lock_folder(const fs::path& folder) {
  Descriptor lock = open_folder(folder);
  // `is_being_trained` holds the lock for a moment.
  for (int tries = 0; is_refused(lock, LOCK_EX); ++tries) {
    if (tries == 20) {
      throw InputError(
          fmt::format("{}: another process is training in this folder; choose another --out", folder.string()));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return lock;
}

bool is_being_trained(const fs::path& run) { return is_refused(open_folder(run), LOCK_SH); }

}  // namespace knurl
