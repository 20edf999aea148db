// Whole files, with errors that name the file and the cause.
#pragma once

#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>

#include "core/descriptor.hpp"
#include "knurl/core/error.hpp"

namespace knurl {

/// Throws InputError if it cannot be read or has more than `most_bytes`. A pipe will do.
[[nodiscard]] std::string read_file(const std::filesystem::path& file, std::size_t most_bytes);

/// Absolute. `~/` is the home folder, and any other relative path starts at `folder`.
[[nodiscard]] std::filesystem::path path_from(const std::filesystem::path& folder, const std::string& text);

/// The most that a file's mode may allow.
inline constexpr std::filesystem::perms for_anyone = std::filesystem::perms::all;
inline constexpr std::filesystem::perms for_owner = std::filesystem::perms::owner_all;

/// Written under a name of its own. It takes the place and the mode of any file there, once it is whole and on the
/// disk.
class OutFile {
 public:
  /// A link is followed, and a device or pipe is written directly.
  explicit OutFile(const std::filesystem::path& file, std::filesystem::perms most = for_anyone);
  ~OutFile();
  OutFile(const OutFile&) = delete;
  OutFile& operator=(const OutFile&) = delete;

  void write(std::string_view text);
  void finish();

 private:
  std::filesystem::path file_;
  std::filesystem::path partial_;
  Descriptor out_;
};

/// A whole OutFile.
void replace_file(const std::filesystem::path& file, std::initializer_list<std::string_view> pieces,
                  std::filesystem::perms most = for_anyone);

/// Removes all that is at a path, both now and when it is destroyed, along with any empty folder that was made for it.
class TemporaryPath {
 public:
  /// A new, private folder among the system's temporary files.
  TemporaryPath();
  explicit TemporaryPath(std::filesystem::path path);
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  bool had_parent_ = true;
};

/// A hard link, where the file system has them.
void link_or_copy(const std::filesystem::path& from, const std::filesystem::path& to);

/// Where downloads are kept. Throws InputError if there is no home folder.
[[nodiscard]] std::filesystem::path cache_folder();

/// Waits until a file's contents, or a folder's names, are on the disk.
void sync_to_disk(const std::filesystem::path& path);

/// Throws InputError unless `file` could be written, and is not marked read-only.
void require_writable(const std::filesystem::path& file);

/// If this is the temporary name of an OutFile, as a crash leaves, the file that it was for. Otherwise the same.
[[nodiscard]] std::filesystem::path without_partial(const std::filesystem::path& file);

/// Gives `to` the mode and, if that is allowed, the owner of `from`, if both are there.
void copy_mode(const std::filesystem::path& from, const std::filesystem::path& to,
               std::filesystem::perms most = for_anyone);

/// Its first bytes, or none if it cannot be read.
[[nodiscard]] std::string start_of(const std::filesystem::path& file, std::size_t bytes);

/// For a write to `file` that has just failed and set errno.
[[nodiscard]] Error write_failure(const std::filesystem::path& file);

}  // namespace knurl
