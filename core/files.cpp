#include "core/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace knurl {

namespace fs = std::filesystem;

std::string read_file(const fs::path& file, std::size_t most_bytes) {
  std::ifstream in(file, std::ios::binary);
  std::string bytes;
  for (std::array<char, 1 << 14> chunk{}; in;) {
    in.read(chunk.data(), chunk.size());
    bytes.append(chunk.data(), static_cast<std::size_t>(in.gcount()));
    if (bytes.size() > most_bytes) {
      throw InputError(fmt::format("{}: it is larger than the limit of {} bytes", file.string(), most_bytes));
    }
  }
  if (!in.eof()) throw InputError(fmt::format("{}: cannot read it: {}", file.string(), std::strerror(errno)));
  return bytes;
}

OutFile::OutFile(const fs::path& file)
    : file_(is_regular_file(file) ? canonical(file) : file),
      partial_(exists(file) && !is_regular_file(file) ? file : partial_name(file_)),
      stream_(partial_, std::ios::binary) {
  if (!stream_) throw write_failure(file);
}

OutFile::~OutFile() {
  if (partial_ != file_) std::remove(partial_.c_str());
}

void OutFile::write(std::string_view text) {
  if (!(stream_ << text)) throw write_failure(file_);
}

void OutFile::finish() {
  stream_.close();
  if (!stream_) throw write_failure(file_);
  if (partial_ == file_) return;
  sync_to_disk(partial_);
  if (std::rename(partial_.c_str(), file_.c_str()) != 0) throw write_failure(file_);
}

void replace_file(const fs::path& file, std::initializer_list<std::string_view> pieces) {
  OutFile out(file);
  for (const std::string_view piece : pieces) out.write(piece);
  out.finish();
}

void sync_to_disk(const fs::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) throw write_failure(path);
  const int cause = fsync(descriptor) == 0 ? 0 : errno;
  close(descriptor);
  errno = cause;
  // Some file systems cannot sync a folder.
  if (cause != 0 && cause != EINVAL) throw write_failure(path);
}

void require_writable(const fs::path& file) {
  const fs::path place = exists(file) && !is_regular_file(file) ? file : absolute(file).parent_path() / ".";
  if (is_directory(file)) errno = EISDIR;
  if (is_directory(file) || access(place.c_str(), W_OK) != 0) throw InputError(write_failure(file).what());
}

fs::path partial_name(fs::path file) { return file += ".partial"; }

Error write_failure(const fs::path& file) {
  return Error{fmt::format("{}: cannot write it: {}", file.string(), std::strerror(errno))};
}

}  // namespace knurl
