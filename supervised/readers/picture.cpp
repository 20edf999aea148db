#include "supervised/readers/picture.hpp"

#include <png.h>
#include <turbojpeg.h>

#include <memory>

#include "supervised/readers/source.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::supervised {
namespace {

constexpr std::string_view png_start = "\x89PNG\r\n";
constexpr std::string_view jpeg_start = "\xff\xd8\xff";

Shape decode_png(std::string_view bytes, std::size_t channels, std::vector<std::uint8_t>& pixels) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  const std::unique_ptr<png_image, decltype(&png_image_free)> owner(&image, png_image_free);
  const auto check = [&](int status) {
    if (status == 0) throw InputError(std::string("the PNG is damaged or cut off: ") + image.message);
  };
  check(png_image_begin_read_from_memory(&image, bytes.data(), bytes.size()));
  if (channels == 0) channels = (image.format & PNG_FORMAT_FLAG_COLOR) != 0 ? 3 : 1;
  image.format = channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY;
  image.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
  Shape shape{image.height, image.width, channels};
  pixels.resize(checked_elements(shape));
  const png_color white{255, 255, 255};
  check(png_image_finish_read(&image, &white, pixels.data(), 0, nullptr));
  return shape;
}

Shape decode_jpeg(std::string_view bytes, std::size_t channels, std::vector<std::uint8_t>& pixels) {
  const std::unique_ptr<void, decltype(&tjDestroy)> decoder(tjInitDecompress(), tjDestroy);
  const auto check = [&](int status) {
    if (status != 0) throw InputError(std::string("the JPEG is damaged or cut off: ") + tjGetErrorStr2(decoder.get()));
  };
  const auto* data = reinterpret_cast<const unsigned char*>(bytes.data());
  int width = 0;
  int height = 0;
  int sampling = 0;
  int colors = 0;
  check(tjDecompressHeader3(decoder.get(), data, bytes.size(), &width, &height, &sampling, &colors));
  if (channels == 0) channels = colors == TJCS_GRAY ? 1 : 3;
  Shape shape{static_cast<std::size_t>(height), static_cast<std::size_t>(width), channels};
  pixels.resize(checked_elements(shape));
  check(tjDecompress2(decoder.get(), data, bytes.size(), pixels.data(), width, 0, height,
                      channels == 3 ? TJPF_RGB : TJPF_GRAY,
                      TJFLAG_ACCURATEDCT | TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS));
  return shape;
}

}  // namespace

bool names_a_picture(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  const std::string_view ending = dot == std::string_view::npos ? "" : name.substr(dot);
  return same_but_for_case(ending, ".png") || same_but_for_case(ending, ".jpg") || same_but_for_case(ending, ".jpeg");
}

bool is_picture(std::string_view bytes) { return bytes.starts_with(png_start) || bytes.starts_with(jpeg_start); }

Shape decode_picture(std::string_view bytes, std::size_t channels, std::vector<std::uint8_t>& pixels) {
  if (!is_picture(bytes)) throw InputError("it is no PNG or JPEG");
  return bytes.starts_with(png_start) ? decode_png(bytes, channels, pixels) : decode_jpeg(bytes, channels, pixels);
}

std::string encode_png(std::span<const std::uint8_t> pixels, std::size_t width) {
  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.format = PNG_FORMAT_RGB;
  image.width = static_cast<png_uint_32>(width);
  image.height = static_cast<png_uint_32>(pixels.size() / (3 * width));
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string bytes(size, '\0');
  if (png_image_write_to_memory(&image, bytes.data(), &size, 0, pixels.data(), 0, nullptr) == 0) {
    throw Error(std::string("cannot make a PNG: ") + image.message);
  }
  bytes.resize(size);
  return bytes;
}

}  // namespace knurl::supervised
