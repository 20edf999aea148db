// One trainer at a time in a folder. The lock is on a file that is open for writing, as NFS shares no other kind.
#pragma once

#include <filesystem>

#include "core/descriptor.hpp"

namespace knurl {

class FolderLock {
 public:
  /// Throws InputError if another process has it.
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(FolderLock&&) = default;
  FolderLock& operator=(FolderLock&&) = delete;
  /// Removes the lock's file.
  ~FolderLock();

  [[nodiscard]] std::filesystem::path folder() const { return folder_.path(); }

 private:
  Descriptor folder_;
  Descriptor file_;
};

[[nodiscard]] bool is_being_trained(const std::filesystem::path& run);

}  // namespace knurl
