// The checksum of TFRecord files.
#pragma once

#include <cstdint>
#include <string_view>

namespace knurl::supervised {

/// What frames a TFRecord.
[[nodiscard]] std::uint32_t masked_crc32c(std::string_view bytes);

}  // namespace knurl::supervised
