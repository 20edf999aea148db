// For a game's `draw`. It needs no library. See docs/plugins.md.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace knurl::plugin {

/// Red, green and blue.
using Color = std::array<std::uint8_t, 3>;

/// In pixels, from the top left.
struct Point {
  double x;
  double y;
};

/// A picture that starts white. What falls outside it is left out.
class Canvas {
 public:
  Canvas(std::uint8_t* pixels, int width, int height) : pixels_(pixels), width_(width), height_(height) {}

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int height() const { return height_; }

  void rectangle(Point corner, Point opposite, Color color) {
    paint(corner, opposite, 0, color, [&](double x, double y) {
      return std::min(0.5 * std::abs(opposite.x - corner.x) - std::abs(x - 0.5 * (corner.x + opposite.x)),
                      0.5 * std::abs(opposite.y - corner.y) - std::abs(y - 0.5 * (corner.y + opposite.y)));
    });
  }

  /// With round ends.
  void line(Point from, Point to, double thickness, Color color) {
    const Point along{to.x - from.x, to.y - from.y};
    const double squared = std::max(along.x * along.x + along.y * along.y, 1e-12);
    paint(from, to, thickness / 2, color, [&](double x, double y) {
      const double share = std::clamp(((x - from.x) * along.x + (y - from.y) * along.y) / squared, 0.0, 1.0);
      return thickness / 2 - std::hypot(x - from.x - share * along.x, y - from.y - share * along.y);
    });
  }

  void disc(Point center, double radius, Color color) { line(center, center, 2 * radius, color); }

 private:
  /// `depth` is how far a point lies inside the shape. An edge has few shades, so that a GIF can hold them all.
  template <class Depth>
  void paint(Point one, Point other, double margin, Color color, const Depth& depth) {
    if (!std::isfinite(one.x + one.y + other.x + other.y + margin)) return;
    const auto within = [](double place, int size) { return static_cast<int>(std::clamp<double>(place, 0, size)); };
    const int left = within(std::min(one.x, other.x) - margin - 1, width_);
    const int right = within(std::max(one.x, other.x) + margin + 2, width_);
    const int bottom = within(std::max(one.y, other.y) + margin + 2, height_);
    for (int y = within(std::min(one.y, other.y) - margin - 1, height_); y < bottom; ++y) {
      for (int x = left; x < right; ++x) {
        const double cover = std::round(4 * std::clamp(depth(x + 0.5, y + 0.5) + 0.5, 0.0, 1.0)) / 4;
        std::uint8_t* pixel = pixels_ + 3 * (static_cast<std::size_t>(y) * width_ + x);
        for (std::size_t i = 0; i < 3; ++i) {
          pixel[i] = static_cast<std::uint8_t>(pixel[i] + cover * (color[i] - pixel[i]));
        }
      }
    }
  }

  std::uint8_t* pixels_;
  int width_;
  int height_;
};

}  // namespace knurl::plugin
