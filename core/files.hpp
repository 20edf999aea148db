// Whole files, with errors that name the file and the cause.
#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <initializer_list>
#include <string>
#include <string_view>

#include "knurl/core/error.hpp"

namespace knurl {

/// Throws InputError if it cannot be read or has more than `most_bytes`. A pipe will do.
[[nodiscard]] std::string read_file(const std::filesystem::path& file, std::size_t most_bytes);

/// Written as `partial_name(file)`. It takes the place of any file there only once it is whole and on the disk.
class OutFile {
 public:
  /// A link is followed, and a device or pipe is written directly.
  explicit OutFile(const std::filesystem::path& file);
  ~OutFile();
  OutFile(const OutFile&) = delete;
  OutFile& operator=(const OutFile&) = delete;

  void write(std::string_view text);
  void finish();

 private:
  std::filesystem::path file_;
  std::filesystem::path partial_;
  std::ofstream stream_;
};

/// A whole OutFile.
void replace_file(const std::filesystem::path& file, std::initializer_list<std::string_view> pieces);

/// Waits until a file's contents, or a folder's names, are on the disk.
void sync_to_disk(const std::filesystem::path& path);

/// Throws InputError unless `file` could be written.
void require_writable(const std::filesystem::path& file);

[[nodiscard]] std::filesystem::path partial_name(std::filesystem::path file);

/// For a write to `file` that has just failed and set errno.
[[nodiscard]] Error write_failure(const std::filesystem::path& file);

}  // namespace knurl
