#include "supervised/readers/bytes.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace knurl::supervised {
namespace {

constexpr std::size_t piece_bytes = 1 << 18;

}  // namespace

ByteReader::ByteReader(std::filesystem::path file)
    : file_(std::move(file)), descriptor_(open(file_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) throw error(fmt::format("cannot read it: {}", std::strerror(errno)));
  // zlib looks at only two bytes, with which a TFRecord's first length may also begin.
  std::string start(3, '\0');
  if (pread(descriptor_, start.data(), start.size(), 0) < 0 || start == "\x1f\x8b\x08") {
    zipped_ = gzdopen(descriptor_, "rb");
    gzbuffer(zipped_, piece_bytes / 2);
  }
}

ByteReader::~ByteReader() { zipped_ != nullptr ? gzclose(zipped_) : close(descriptor_); }

std::size_t ByteReader::read(char* into, std::size_t most) {
  if (zipped_ == nullptr) {
    const ssize_t count = ::read(descriptor_, into, most);
    if (count < 0) throw error(fmt::format("cannot read it: {}", std::strerror(errno)));
    return static_cast<std::size_t>(count);
  }
  const int count = gzread(zipped_, into, static_cast<unsigned>(most));
  int status = Z_OK;
  gzerror(zipped_, &status);
  if (status == Z_ERRNO) throw error(fmt::format("cannot read it: {}", std::strerror(errno)));
  if (status == Z_BUF_ERROR) throw error("its gzip stream is cut off");
  if (status != Z_OK) throw error("its gzip stream is damaged, or has a wrong checksum");
  return static_cast<std::size_t>(count);
}

std::string_view ByteReader::peek(std::size_t count) {
  if (end_ - begin_ < count && !has_ended_) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= begin_;
    begin_ = 0;
    while (end_ < count && !has_ended_) {
      buffer_.resize(std::max(buffer_.size(), end_ + piece_bytes));
      const std::size_t arrived = read(buffer_.data() + end_, piece_bytes);
      end_ += arrived;
      has_ended_ = arrived == 0;
    }
  }
  return {buffer_.data() + begin_, end_ - begin_};
}

std::string_view ByteReader::take(std::size_t count, std::string_view what) {
  const std::string_view bytes = peek(count);
  if (bytes.size() < count) throw error(fmt::format("it is cut off in {}", what));
  skip(count);
  return bytes.substr(0, count);
}

void ByteReader::begin_text() {
  const std::string_view start = peek(1024).substr(0, 1024);
  if (start.find('\0') != std::string_view::npos) {
    throw error("it is not UTF-8 text; if it is UTF-16 or a workbook, save it as CSV in UTF-8");
  }
  if (start.starts_with("\xef\xbb\xbf")) skip(3);
}

}  // namespace knurl::supervised
