// A checksum, which shows damage and change, but not forgery.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace knurl {

/// zlib's CRC-32, of all that has been added.
class Checksum {
 public:
  Checksum& add(std::span<const std::byte> bytes);
  Checksum& add(std::string_view text) { return add(std::as_bytes(std::span(text))); }

  /// Eight hexadecimal digits.
  [[nodiscard]] std::string text() const;

 private:
  unsigned long crc_ = 0;
};

}  // namespace knurl
