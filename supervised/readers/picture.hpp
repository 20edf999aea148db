// PNG and JPEG.
#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "knurl/core/array.hpp"

namespace knurl::supervised {

[[nodiscard]] bool names_a_picture(std::string_view name);
/// Of a format that Knurl does not read, such as BMP; by its name, or by its first bytes.
[[nodiscard]] bool names_another_picture(std::string_view name);
[[nodiscard]] bool is_another_picture(const std::filesystem::path& file);
[[nodiscard]] bool is_picture(std::string_view bytes);

/// Returns [height, width, channels]. `channels` is 1 or 3, or 0 for the picture's own. What is transparent becomes
/// white. Throws InputError, with no place, for one that is damaged or past the limit.
Shape decode_picture(std::string_view bytes, std::size_t channels, std::vector<std::uint8_t>& pixels);

/// From rows of red, green and blue bytes.
[[nodiscard]] std::string encode_png(std::span<const std::uint8_t> pixels, std::size_t width);

}  // namespace knurl::supervised
