#include "core/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "core/random.hpp"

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

fs::path path_from(const fs::path& folder, const std::string& text) {
  const char* home = std::getenv("HOME");
  if (text != "~" && !text.starts_with("~/")) return absolute(folder == "." ? fs::path(text) : folder / text);
  if (home == nullptr || *home == 0) throw InputError(text + ": it begins with ~, and HOME is not set");
  return home + text.substr(1);
}

OutFile::OutFile(const fs::path& file, fs::perms most)
    : file_(is_regular_file(file) ? canonical(file) : file), partial_(file_) {
  const bool is_direct = exists(file) && !is_regular_file(file);
  if (!is_direct) partial_ += fmt::format(".{:.8}.partial", random_token());
  // One that replaces another starts private, and so never allows more than that one.
  const auto mode = static_cast<mode_t>(exists(file) ? for_owner : most) & 0666U;
  out_ = Descriptor(open(partial_.c_str(), O_WRONLY | O_CLOEXEC | (is_direct ? 0 : O_CREAT | O_EXCL), mode));
  if (!out_) throw write_failure(file);
  if (!is_direct) copy_mode(file_, partial_, most);
}

OutFile::~OutFile() {
  if (partial_ != file_) std::remove(partial_.c_str());
}

void OutFile::write(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = ::write(out_.get(), text.data(), text.size());
    if (written < 0 && errno != EINTR) throw write_failure(file_);
    if (written > 0) text.remove_prefix(static_cast<std::size_t>(written));
  }
}

void OutFile::finish() {
  if (partial_ == file_) return;
  if (fsync(out_.get()) != 0 && errno != EINVAL) throw write_failure(file_);
  if (std::rename(partial_.c_str(), file_.c_str()) != 0) throw write_failure(file_);
}

void replace_file(const fs::path& file, std::initializer_list<std::string_view> pieces, fs::perms most) {
  OutFile out(file, most);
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
  if (is_regular_file(file) && (status(file).permissions() & fs::perms::owner_write) == fs::perms::none) {
    throw InputError(file.string() + ": it is read-only; choose another file");
  }
  if (is_directory(file)) errno = EISDIR;
  if (is_directory(file) || access(place.c_str(), W_OK) != 0) throw InputError(write_failure(file).what());
}

fs::path without_partial(const fs::path& file) {
  fs::path own = file;
  if (own.extension() != ".partial") return own;
  own.replace_extension();
  return fnmatch(".+([0-9a-f])", own.extension().c_str(), FNM_EXTMATCH) == 0 ? own.replace_extension() : own;
}

void copy_mode(const fs::path& from, const fs::path& to, fs::perms most) {
  struct stat before{};
  if (stat(from.c_str(), &before) != 0) return;
  // Only root may give a file away, but anyone may pass it to a group of their own.
  if (chown(to.c_str(), before.st_uid, before.st_gid) != 0) std::ignore = chown(to.c_str(), -1, before.st_gid);
  chmod(to.c_str(), before.st_mode & (static_cast<mode_t>(most) | S_ISGID));
}

std::string start_of(const fs::path& file, std::size_t bytes) {
  std::string start(bytes, '\0');
  std::ifstream in(file, std::ios::binary);
  start.resize(static_cast<std::size_t>(in.read(start.data(), std::ssize(start)).gcount()));
  return start;
}

Error write_failure(const fs::path& file) {
  return Error{fmt::format("{}: cannot write it: {}", file.string(), std::strerror(errno))};
}

TemporaryPath::TemporaryPath() {
  std::string name = fs::temp_directory_path() / "knurl-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw write_failure(name);
  path_ = name;
}

TemporaryPath::TemporaryPath(fs::path path) : path_(std::move(path)), had_parent_(exists(path_.parent_path())) {
  remove_all(path_);
}

TemporaryPath::~TemporaryPath() {
  std::error_code ignored;
  remove_all(path_, ignored);
  if (!had_parent_) remove(path_.parent_path(), ignored);
}

void link_or_copy(const fs::path& from, const fs::path& to) {
  std::error_code failure;
  create_hard_link(from, to, failure);
  if (failure) copy_file(from, to);
}

fs::path cache_folder() {
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache != nullptr && *cache != 0) {
    return fs::path(cache) / "knurl";
  }
  if (const char* home = std::getenv("HOME"); home != nullptr && *home != 0) return fs::path(home) / ".cache/knurl";
  throw InputError("there is no HOME to keep downloads in; set XDG_CACHE_HOME, or data.dir for a named data set");
}

}  // namespace knurl
