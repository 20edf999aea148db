// A few examples' pictures, side by side, for people to look at.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "knurl/core/array.hpp"

namespace knurl {

class ImageGrid {
 public:
  static constexpr std::size_t most_pictures = 8;

  using Color = std::array<std::uint8_t, 3>;

  /// Whether it is [height, width] or [height, width, channels].
  [[nodiscard]] static bool is_picture(const Shape& shape) { return shape.size() == 2 || shape.size() == 3; }

  /// `values` are pictures of that shape, one after another, with black and white at the ends of `range`. Three or four
  /// channels are colours, and any other number shows as their mean.
  ImageGrid(const Shape& shape, std::span<const double> values, std::array<double, 2> range);

  /// The corners go from 0 to 1.
  void draw_box(std::size_t picture, std::span<const double> corners, Color color);

  [[nodiscard]] std::size_t height() const { return height_; }
  [[nodiscard]] std::size_t width() const { return count_ * (picture_width_ + gap) - gap; }
  [[nodiscard]] std::span<const std::uint8_t> pixels() const { return pixels_; }

 private:
  static constexpr std::size_t gap = 1;

  [[nodiscard]] std::uint8_t* pixel(std::size_t picture, std::size_t y, std::size_t x) {
    return &pixels_[3 * (y * width() + picture * (picture_width_ + gap) + x)];
  }

  std::size_t height_;
  std::size_t picture_width_;
  std::size_t count_;
  std::vector<std::uint8_t> pixels_;
};

/// The least and the greatest.
[[nodiscard]] std::array<double, 2> range_of(std::span<const double> values);

}  // namespace knurl
