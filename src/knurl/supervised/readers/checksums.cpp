#include "knurl/supervised/readers/checksums.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <bit>
#include <boost/crc.hpp>

namespace knurl::supervised {

Checksum& Checksum::add(std::span<const std::byte> bytes) {
  // zlib takes a null pointer as a request to start again.
  if (!bytes.empty()) crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  return *this;
}

std::string Checksum::text() const { return fmt::format("{:08x}", crc_); }

std::uint32_t masked_crc32c(std::string_view bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return std::rotr(static_cast<std::uint32_t>(crc.checksum()), 15) + 0xa282ead8U;
}

}  // namespace knurl::supervised
