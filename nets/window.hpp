// How a convolution or a pooling layer slides over its input.
#pragma once

#include <array>

#include "nets/plan.hpp"

namespace knurl {

/// Each pair is for the height and then the width. A sequence is one line high.
struct Window {
  using Pair = std::array<std::size_t, 2>;

  /// For a planned layer that `slides`.
  explicit Window(const LayerPlan& layer) {
    const auto pair_of = [](const auto& sizes, std::size_t axes) {
      return Pair{axes == 1 ? 1 : static_cast<std::size_t>(sizes[0]), static_cast<std::size_t>(sizes[axes - 1])};
    };
    const std::size_t axes = layer.shape.size() - 1;
    in = pair_of(layer.input_shape, axes);
    out = pair_of(layer.shape, axes);
    std::visit(
        [&](const auto& kind) {
          if constexpr (requires { kind.kernel_size; }) size = pair_of(kind.kernel_size, axes);
          if constexpr (requires { kind.pool_size; }) size = pair_of(kind.pool_size, axes);
          if constexpr (requires { kind.strides; }) {
            strides = pair_of(kind.strides, axes);
            if (kind.padding == Padding::same) margin = {(size[0] - 1) / 2, (size[1] - 1) / 2};
          }
        },
        layer.options);
  }

  [[nodiscard]] static bool slides(const Layer& layer) {
    return is_one_of<Conv1d, Conv2d, MaxPooling1d, MaxPooling2d, AveragePooling1d, AveragePooling2d>(layer);
  }

  Pair in{};
  Pair out{};
  Pair size{};
  Pair strides{};
  /// The padding before the first line and column.
  Pair margin{};
};

}  // namespace knurl
