// Padded, aligned matrices, so that kernels only ever handle whole vectors.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace knurl {

/// Floats in the widest vector. The layout is the same on every target.
inline constexpr std::size_t line_floats = 16;

[[nodiscard]] constexpr std::size_t lines_for(std::size_t columns) { return (columns + line_floats - 1) / line_floats; }

/// Rows that are a large power of two apart would share a few sets of the cache, so those get a spare line.
[[nodiscard]] constexpr std::size_t stride_for(std::size_t columns) {
  const std::size_t lines = lines_for(columns);
  return (lines % 8 == 0 && lines > 0 ? lines + 1 : lines) * line_floats;
}

/// Rows of `stride` floats. In weights and gradients, the padding past `columns` is always 0.
struct Matrix {
  float* data = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t stride = 0;

  [[nodiscard]] float* row(std::size_t index) const { return data + index * stride; }
  [[nodiscard]] Matrix top(std::size_t count) const { return {data, count, columns, stride}; }
  [[nodiscard]] Matrix slice(std::size_t first, std::size_t count) const {
    return {row(first), count, columns, stride};
  }
  /// `first` is a whole number of lines.
  [[nodiscard]] Matrix panel(std::size_t first, std::size_t count) const { return {data + first, rows, count, stride}; }
  [[nodiscard]] std::span<float> with_padding() const { return {data, rows * stride}; }
};

/// Owns a matrix, zeroed at first.
class Buffer {
 public:
  Buffer() = default;
  Buffer(std::size_t rows, std::size_t columns)
      : lines_(rows * stride_for(columns) / line_floats), rows_(rows), columns_(columns) {}

  /// Like a span, it does not pass on constness.
  [[nodiscard]] Matrix matrix() const {
    return {reinterpret_cast<float*>(lines_.data()), rows_, columns_, stride_for(columns_)};
  }
  [[nodiscard]] Matrix top(std::size_t rows) const { return matrix().top(rows); }
  [[nodiscard]] float* data() const { return matrix().data; }

 private:
  struct alignas(line_floats * sizeof(float)) Line {
    float floats[line_floats];
  };

  mutable std::vector<Line> lines_;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
};

}  // namespace knurl
