#include "envs/remote/shared_rows.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <boost/interprocess/file_mapping.hpp>
#include <limits>
#include <utility>

#include "core/random.hpp"
#include "envs/remote/sockets.hpp"

namespace knurl::remote {
namespace {

namespace interprocess = boost::interprocess;

constexpr std::size_t header_bytes = 64;
constexpr std::size_t token_bytes = 32;

}  // namespace

SharedRows::SharedRows(const std::string& path, interprocess::mode_t mode, std::size_t bytes)
    : region_(interprocess::file_mapping(path.c_str(), mode), mode, 0, header_bytes + bytes) {}

std::unique_ptr<SharedRows> SharedRows::create(std::size_t bytes) try {
  Descriptor file(open("/dev/shm", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600));
  if (!file || posix_fallocate(file.get(), 0, static_cast<off_t>(header_bytes + bytes)) != 0) return nullptr;
  std::unique_ptr<SharedRows> shared(new SharedRows(file.path().string(), interprocess::read_write, bytes));
  shared->file_ = std::move(file);
  random_token().copy(static_cast<char*>(shared->region_.get_address()), token_bytes);
  return shared;
} catch (const interprocess::interprocess_exception&) {
  return nullptr;
}

std::unique_ptr<SharedRows> SharedRows::accept(const Value& offer, std::size_t bytes) try {
  constexpr std::int64_t most = std::numeric_limits<int>::max();
  const std::string path = fmt::format("/proc/{}/fd/{}", offer["pid"].whole(0, most), offer["fd"].whole(0, most));
  // From a container, or through a tunnel, those numbers are some other process's.
  struct stat about{};
  if (stat(path.c_str(), &about) != 0 || !S_ISREG(about.st_mode) || about.st_nlink != 0 ||
      std::cmp_less(about.st_size, header_bytes + bytes)) {
    return nullptr;
  }
  std::unique_ptr<SharedRows> shared(new SharedRows(path, interprocess::read_only, bytes));
  return shared->token() == offer["token"].text() ? std::move(shared) : nullptr;
} catch (const interprocess::interprocess_exception&) {
  return nullptr;
}

Writer SharedRows::offer() const {
  return Writer().whole("pid", getpid()).whole("fd", file_.get()).text("token", token());
}

std::span<std::uint8_t> SharedRows::rows() const {
  return {static_cast<std::uint8_t*>(region_.get_address()) + header_bytes, region_.get_size() - header_bytes};
}

std::string_view SharedRows::token() const { return {static_cast<const char*>(region_.get_address()), token_bytes}; }

}  // namespace knurl::remote
