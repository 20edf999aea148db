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

constexpr const char* lock_name = ".knurl-lock";

/// Any other failure means a file system without locks, which is no reason not to train.
bool is_refused(const Descriptor& file, int kind) {
  return flock(file.get(), kind | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

}  // namespace

FolderLock::FolderLock(const fs::path& folder) : folder_(open(folder.c_str(), O_RDONLY | O_CLOEXEC)) {
  // `is_being_trained` holds the lock for a moment.
  for (int tries = 0; tries < 20; ++tries, std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    file_ =
        Descriptor(folder_ ? openat(folder_.get(), lock_name, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666) : -1);
    if (!file_) {
      throw InputError(fmt::format("{}: cannot write in the folder: {}", folder.string(), std::strerror(errno)));
    }
    // Its last holder may have removed the file since it was opened.
    std::error_code missing;
    if (!is_refused(file_, LOCK_EX) && equivalent(file_.path(), folder / lock_name, missing)) return;
  }
  throw InputError(
      fmt::format("{}: another process is training in this folder; choose another --out", folder.string()));
}

FolderLock::~FolderLock() {
  if (file_) unlinkat(folder_.get(), lock_name, 0);
}

bool is_being_trained(const fs::path& run) {
  return is_refused(Descriptor(open((run / lock_name).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)), LOCK_SH);
}

}  // namespace knurl
