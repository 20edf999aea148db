#include "runners/formats/image_grid.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "nets/plan.hpp"

namespace knurl {

ImageGrid::ImageGrid(const Shape& shape, std::span<const double> values, std::array<double, 2> range)
    : height_(shape[0]), picture_width_(shape[1]), count_(values.size() / elements_in(shape)) {
  pixels_.resize(3 * height_ * width(), 128);
  const std::size_t channels = shape.size() == 3 ? shape[2] : 1;
  const auto [black, white] = range;
  for (std::size_t place = 0; place < values.size() / channels; ++place) {
    const std::span<const double> own = values.subspan(place * channels, channels);
    const double gray = std::accumulate(own.begin(), own.end(), 0.0) / static_cast<double>(channels);
    std::uint8_t* color =
        pixel(place / picture_width_ / height_, place / picture_width_ % height_, place % picture_width_);
    for (std::size_t i = 0; i < 3; ++i) {
      const double share = ((channels == 3 || channels == 4 ? own[i] : gray) - black) / (white - black);
      color[i] = share > 0 ? static_cast<std::uint8_t>(std::lround(255 * std::min(share, 1.0))) : 0;
    }
  }
}

void ImageGrid::draw_box(std::size_t picture, std::span<const double> corners, Color color) {
  const auto place = [&](std::size_t side) {
    const std::size_t size = side % 2 == 0 ? picture_width_ : height_;
    const double at = corners[side] * static_cast<double>(size) + (side < 2 ? 0.5 : -0.5);
    return at > 0 ? std::min(static_cast<std::size_t>(at), size - 1) : 0;
  };
  const std::size_t left = place(0);
  const std::size_t top = place(1);
  const std::size_t right = std::max(left, place(2));
  const std::size_t bottom = std::max(top, place(3));
  for (std::size_t x = left; x <= right; ++x) {
    for (const std::size_t y : {top, bottom}) std::ranges::copy(color, pixel(picture, y, x));
  }
  for (std::size_t y = top; y <= bottom; ++y) {
    for (const std::size_t x : {left, right}) std::ranges::copy(color, pixel(picture, y, x));
  }
}

std::array<double, 2> range_of(std::span<const double> values) {
  const auto [least, most] = std::ranges::minmax(values);
  return {least, most};
}

}  // namespace knurl
