#include "core/checksum.hpp"

#include <fmt/format.h>
#include <zlib.h>

namespace knurl {

Checksum& Checksum::add(std::span<const std::byte> bytes) {
  // zlib takes a null pointer as a request to start again.
  if (!bytes.empty()) crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return *this;
}

std::string Checksum::text() const { return fmt::format("{:08x}", crc_); }

}  // namespace knurl
