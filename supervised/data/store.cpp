#include "supervised/data/store.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "knurl/core/error.hpp"

namespace knurl::supervised {
namespace {

/// /tmp is often in memory.
std::string spill_folder() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != 0 ? chosen : "/var/tmp";
}

void check_spill(bool succeeded) {
  if (succeeded) return;
  throw Error(fmt::format("cannot keep the rows in {}: {}; set TMPDIR, or data.shuffle_buffer to need no file",
                          spill_folder(), std::strerror(errno)));
}

}  // namespace

void Store::append(std::span<const std::uint8_t> bytes) {
  if (bytes.empty()) return;
  if (file_) return check_spill(std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) == bytes.size());
  held_.insert(held_.end(), bytes.begin(), bytes.end());
}

void Store::add(std::span<const float> example, std::size_t inputs) {
  if (rows_ == 0) narrow_ = inputs;
  bool are_bytes = true;
  for (const float value : example.first(narrow_)) {
    are_bytes &= static_cast<float>(static_cast<int>(std::min(std::max(0.0F, value), 255.0F))) == value;
  }
  if (!are_bytes) widen(example.size());
  record_.resize(narrow_);
  std::ranges::transform(example.first(narrow_), record_.begin(),
                         [](float value) { return static_cast<std::uint8_t>(value); });
  append(record_);
  const std::span<const float> rest = example.subspan(narrow_);
  append({reinterpret_cast<const std::uint8_t*>(rest.data()), rest.size_bytes()});
  ++rows_;
}

void Store::widen(std::size_t width) {
  Store wide;
  if (file_) wide.spill();
  std::vector<float> example(width);
  for (std::size_t row = 0; row < rows_; ++row) {
    get(row, example);
    wide.add(example, 0);
  }
  *this = std::move(wide);
}

void Store::spill() {
  std::string name = spill_folder() + "/knurl-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  check_spill(descriptor >= 0);
  file_.reset(fdopen(descriptor, "w+"));
  // NOLINTNEXTLINE(clang-analyzer-unix.Stream): file_ closes it.
  check_spill(file_ && unlink(name.c_str()) == 0);
  for (const std::uint8_t byte : held_) check_spill(putc_unlocked(byte, file_.get()) != EOF);
  held_ = std::deque<std::uint8_t>();
}

void Store::get(std::size_t index, std::span<float> example) const {
  const std::span<float> rest = example.subspan(narrow_);
  record_.resize(narrow_ + rest.size_bytes());
  const auto offset = static_cast<std::ptrdiff_t>(index * record_.size());
  if (file_) {
    check_spill(std::fflush(file_.get()) == 0 &&
                pread(fileno(file_.get()), record_.data(), record_.size(), offset) == std::ssize(record_));
  } else {
    std::copy(held_.begin() + offset, held_.begin() + offset + std::ssize(record_), record_.begin());
  }
  std::copy_n(record_.begin(), narrow_, example.begin());
  std::memcpy(rest.data(), record_.data() + narrow_, rest.size_bytes());
}

}  // namespace knurl::supervised
