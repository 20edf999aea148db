// A file descriptor that closes itself.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>
#include <utility>

namespace knurl {

class Descriptor {
 public:
  /// A negative number, as a failed call returns, is none.
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  [[nodiscard]] int get() const { return number_; }
  /// Names the file or folder, even after it has been renamed.
  [[nodiscard]] std::filesystem::path path() const { return "/proc/self/fd/" + std::to_string(number_); }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_;
};

}  // namespace knurl
