#include "supervised/readers/picture.hpp"

#include <libexif/exif-data.h>
#include <png.h>
#include <turbojpeg.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <memory>

#include "supervised/readers/source.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::supervised {
namespace {

constexpr std::string_view png_start = "\x89PNG\r\n";
constexpr std::string_view jpeg_start = "\xff\xd8\xff";

using Pixels = std::vector<std::uint8_t>;

/// Gray or RGB, as it is stored.
struct Decoded {
  Shape shape;
  /// EXIF's number for it.
  int orientation = 1;
};

/// `bytes` are a JPEG, or EXIF data with its heading.
int orientation_in(std::string_view bytes) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<unsigned>(bytes.size())),
      exif_data_unref);
  const ExifEntry* entry = data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  return entry != nullptr && entry->size >= 2 ? exif_get_short(entry->data, exif_data_get_byte_order(data.get())) : 1;
}

/// Drops each pixel's last channel, after `mix(channel, last)` has put it into the others.
void merge_last_channel(Pixels& pixels, Shape& shape, int (*mix)(int, int)) {
  const std::size_t kept = --shape[2];
  for (std::size_t pixel = 0; pixel < shape[0] * shape[1]; ++pixel) {
    const int last = pixels[pixel * (kept + 1) + kept];
    for (std::size_t i = 0; i < kept; ++i) {
      pixels[pixel * kept + i] = static_cast<std::uint8_t>(mix(pixels[pixel * (kept + 1) + i], last));
    }
  }
  pixels.resize(shape[0] * shape[1] * kept);
}

/// libpng's simplified interface would apply gamma, which other readers ignore.
class PngReader {
 public:
  explicit PngReader(std::string_view bytes) : rest_(bytes) {}
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;

  Decoded read(Pixels& pixels) {
    if (setjmp(png_jmpbuf(png_)) != 0) throw InputError("the PNG is damaged or cut off: " + problem_);
    read_rows(pixels);
    if (shape_[2] % 2 == 0) {
      merge_last_channel(pixels, shape_,
                         [](int value, int alpha) { return (value * alpha + 255 * (255 - alpha) + 127) / 255; });
    }
    png_uint_32 size = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png_, info_, &size, &exif) == 0) return {shape_};
    return {shape_, orientation_in(std::string("Exif\0\0", 6).append(exif, exif + size))};
  }

 private:
  /// An error jumps out of it, so it has no variable with a destructor.
  void read_rows(Pixels& pixels) {
    png_set_read_fn(png_, this, [](png_structp png, png_bytep into, std::size_t count) {
      std::string_view& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
      if (rest.size() < count) png_error(png, "it ends too soon");
      rest.remove_prefix(rest.copy(reinterpret_cast<char*>(into), count));
    });
    png_read_info(png_, info_);
    png_set_expand(png_);
    png_set_strip_16(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    shape_ = {png_get_image_height(png_, info_), png_get_image_width(png_, info_), png_get_channels(png_, info_)};
    pixels.resize(checked_elements(shape_));
    for (std::size_t row = 0; row < shape_[0] * static_cast<std::size_t>(passes); ++row) {
      png_read_row(png_, &pixels[row % shape_[0] * shape_[1] * shape_[2]], nullptr);
    }
  }

  static void fail(png_structp png, png_const_charp problem) {
    static_cast<PngReader*>(png_get_error_ptr(png))->problem_ = problem;
    png_longjmp(png, 1);
  }

  std::string_view rest_;
  std::string problem_;
  Shape shape_;
  png_structp png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail, [](png_structp, png_const_charp) {});
  png_infop info_ = png_create_info_struct(png_);
};

Decoded decode_jpeg(std::string_view bytes, Pixels& pixels) {
  const std::unique_ptr<void, decltype(&tjDestroy)> decoder(tjInitDecompress(), tjDestroy);
  const bool has_end = bytes.find("\xff\xd9", bytes.rfind("\xff\xda")) != std::string_view::npos;
  const auto check = [&](int status) {
    if (status == 0) return;
    const std::string problem = tjGetErrorStr2(decoder.get());
    const bool has_lost_pixels = problem.starts_with("Corrupt") && problem.find("extraneous") == std::string::npos;
    if (tjGetErrorCode(decoder.get()) == TJERR_WARNING && has_end && !has_lost_pixels) return;
    throw InputError("the JPEG is damaged or cut off: " + problem);
  };
  const auto* data = reinterpret_cast<const unsigned char*>(bytes.data());
  int width = 0;
  int height = 0;
  int sampling = 0;
  int colors = 0;
  check(tjDecompressHeader3(decoder.get(), data, bytes.size(), &width, &height, &sampling, &colors));
  const TJPF format = colors == TJCS_GRAY                          ? TJPF_GRAY
                      : colors == TJCS_CMYK || colors == TJCS_YCCK ? TJPF_CMYK
                                                                   : TJPF_RGB;
  Shape shape{static_cast<std::size_t>(height), static_cast<std::size_t>(width),
              static_cast<std::size_t>(tjPixelSize[format])};
  pixels.resize(checked_elements(shape));
  check(tjDecompress2(decoder.get(), data, bytes.size(), pixels.data(), width, 0, height, format,
                      TJFLAG_ACCURATEDCT | TJFLAG_LIMITSCANS));
  // Adobe stores each ink inverted.
  if (format == TJPF_CMYK) {
    merge_last_channel(pixels, shape, [](int value, int black) { return (value * black + 127) / 255; });
  }
  return {shape, orientation_in(bytes)};
}

/// Upright, and in gray or RGB. Gray is ITU-R 601's luma, rounded as Pillow rounds it.
Shape as_shown(const Decoded& stored, std::size_t channels, Pixels& pixels) {
  const int turn = stored.orientation >= 1 && stored.orientation <= 8 ? stored.orientation : 1;
  const std::size_t own = stored.shape[2];
  if (turn == 1 && channels == own) return stored.shape;
  const bool swaps = turn >= 5;
  const bool mirrors = turn == 2 || turn == 3 || turn == 7 || turn == 8;
  const bool flips = turn == 3 || turn == 4 || turn == 6 || turn == 7;
  Shape shape{stored.shape[swaps ? 1 : 0], stored.shape[swaps ? 0 : 1], channels};
  Pixels shown;
  shown.reserve(checked_elements(shape));
  for (std::size_t place = 0; place < shape[0] * shape[1]; ++place) {
    const std::size_t row = swaps ? place % shape[1] : place / shape[1];
    const std::size_t column = swaps ? place / shape[1] : place % shape[1];
    const std::uint8_t* pixel = &pixels[((flips ? stored.shape[0] - 1 - row : row) * stored.shape[1] +
                                         (mirrors ? stored.shape[1] - 1 - column : column)) *
                                        own];
    if (channels < own) {
      shown.push_back(
          static_cast<std::uint8_t>((pixel[0] * 19595 + pixel[1] * 38470 + pixel[2] * 7471 + 0x8000) >> 16));
    }
    for (std::size_t i = 0; channels >= own && i < channels; ++i) shown.push_back(pixel[i % own]);
  }
  pixels = std::move(shown);
  return shape;
}

bool ends_in(std::string_view name, std::initializer_list<std::string_view> endings) {
  const std::string_view ending = name.substr(std::min(name.rfind('.'), name.size()));
  return std::ranges::any_of(endings, [&](std::string_view one) { return same_but_for_case(one, ending); });
}

}  // namespace

bool names_a_picture(std::string_view name) { return ends_in(name, {".png", ".jpg", ".jpeg"}); }

bool names_another_picture(std::string_view name) {
  return ends_in(name, {".bmp", ".gif", ".tif", ".tiff", ".webp", ".heic", ".avif", ".pgm", ".ppm"});
}

bool is_another_picture(const std::filesystem::path& file) {
  std::string start(8, '\0');
  std::ifstream(file).read(start.data(), std::ssize(start));
  return start.ends_with("ftyp") || std::ranges::any_of(std::array{"BM", "GIF8", "RIFF", "II*", "MM"},
                                                        [&](const char* mark) { return start.starts_with(mark); });
}

bool is_picture(std::string_view bytes) { return bytes.starts_with(png_start) || bytes.starts_with(jpeg_start); }

Shape decode_picture(std::string_view bytes, std::size_t channels, std::vector<std::uint8_t>& pixels) {
  if (!is_picture(bytes)) throw InputError("it is no PNG or JPEG");
  const Decoded stored = bytes.starts_with(png_start) ? PngReader(bytes).read(pixels) : decode_jpeg(bytes, pixels);
  return as_shown(stored, channels > 0 ? channels : stored.shape[2], pixels);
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
