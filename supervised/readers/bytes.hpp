// A file's bytes, a piece at a time, whether or not it is gzipped.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "knurl/core/error.hpp"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's name.

namespace knurl::supervised {

class ByteReader {
 public:
  explicit ByteReader(std::filesystem::path file);
  ~ByteReader();
  ByteReader(const ByteReader&) = delete;
  ByteReader& operator=(const ByteReader&) = delete;

  /// At least `count` bytes, or all that are left. It lasts until the next `peek`. Memory grows only as bytes arrive,
  /// so a size that the file declares cannot exhaust it.
  [[nodiscard]] std::string_view peek(std::size_t count);
  /// Only bytes that `peek` has shown.
  void skip(std::size_t count) { begin_ += count; }
  /// Exactly `count`. Throws if the file ends inside `what`.
  [[nodiscard]] std::string_view take(std::size_t count, std::string_view what);

  /// Skips a UTF-8 byte-order mark. Throws for a file that is not UTF-8 text.
  void begin_text();

  [[nodiscard]] std::string name() const { return file_.string(); }
  [[nodiscard]] InputError error(std::string_view problem) const {
    return InputError{name() + ": " + std::string(problem)};
  }

 private:
  std::size_t read(char* into, std::size_t most);

  std::filesystem::path file_;
  int descriptor_;
  gzFile_s* zipped_ = nullptr;
  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  bool has_ended_ = false;
};

}  // namespace knurl::supervised
