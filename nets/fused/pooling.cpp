// Pooling, over windows or over all places.
#include <algorithm>
#include <cmath>
#include <vector>

#include "nets/fused/layer.hpp"
#include "nets/window.hpp"

namespace knurl::fused {
namespace {

class PoolingLayer final : public FusedLayer {
 public:
  explicit PoolingLayer(const LayerContext& context) : FusedLayer(context, {}) {
    const Window window(plan);
    const auto clipped = [&](std::size_t axis, std::size_t place) {
      const std::size_t padded = place * window.strides.at(axis);
      const std::size_t first = std::max(padded, window.margin.at(axis)) - window.margin.at(axis);
      const std::size_t end = std::min(padded + window.size.at(axis) - window.margin.at(axis), window.in.at(axis));
      return std::pair(first, static_cast<std::uint32_t>(end - first));
    };
    const std::size_t channels = plan.shape.back();
    for (std::size_t place = 0; place < window.out[0] * window.out[1]; ++place) {
      const auto [top, height] = clipped(0, place / window.out[1]);
      const auto [left, width] = clipped(1, place % window.out[1]);
      each_.push_back({static_cast<std::uint32_t>((top * window.in[1] + left) * channels), height, width});
    }
    pools_ = {each_, channels, window.in[1] * channels, is_one_of<AveragePooling1d, AveragePooling2d>(plan.options)};
  }

 private:
  void run_forward(Matrix in, const Pass& /*pass*/, Matrix out) override {
    engine.share(in.rows, moving_work(in), [&](std::size_t first, std::size_t count) {
      for (std::size_t row = first; row < first + count; ++row) kernels.pool(pools_, in.row(row), out.row(row));
    });
  }

  void run_backward(Matrix in, Matrix gradient, Matrix in_gradient, Wanted /*wanted*/) override {
    if (in_gradient.data == nullptr) return;
    engine.share(in.rows, moving_work(in), [&](std::size_t first, std::size_t count) {
      for (std::size_t row = first; row < first + count; ++row) {
        std::fill_n(in_gradient.row(row), in.columns, 0.0F);
        kernels.pool_back(pools_, in.row(row), out(in.rows).row(row), gradient.row(row), in_gradient.row(row));
      }
    });
  }

  std::vector<Pool> each_;
  Pools pools_{};
};

class GlobalPoolingLayer final : public FusedLayer {
 public:
  explicit GlobalPoolingLayer(const LayerContext& context) : FusedLayer(context, {}), ties_(plan.outputs()) {}

 private:
  void run_forward(Matrix in, const Pass& /*pass*/, Matrix out) override {
    const std::size_t channels = out.columns;
    const float each = static_cast<float>(channels) / static_cast<float>(in.columns);
    for (std::size_t row = 0; row < in.rows; ++row) {
      float* pooled = out.row(row);
      std::fill_n(pooled, channels, averages_ ? 0 : -INFINITY);
      for (const float* place = in.row(row); place < in.row(row) + in.columns; place += channels) {
        for (std::size_t i = 0; i < channels; ++i) {
          pooled[i] = averages_ ? pooled[i] + each * place[i] : std::max(pooled[i], place[i]);
        }
      }
    }
  }

  /// Places that tie for a maximum share its gradient, as in PyTorch.
  void run_backward(Matrix in, Matrix gradient, Matrix in_gradient, Wanted /*wanted*/) override {
    const std::size_t channels = gradient.columns;
    for (std::size_t row = 0; row < in.rows && in_gradient.data != nullptr; ++row) {
      const float* pooled = out(in.rows).row(row);
      float* slopes = in_gradient.row(row);
      std::ranges::fill(ties_, 0.0F);
      for (std::size_t first = 0; first < in.columns; first += channels) {
        for (std::size_t i = 0; i < channels; ++i) {
          ties_[i] += slopes[first + i] = averages_ || in.row(row)[first + i] == pooled[i] ? 1 : 0;
        }
      }
      for (std::size_t first = 0; first < in.columns; first += channels) {
        for (std::size_t i = 0; i < channels; ++i) slopes[first + i] *= gradient.row(row)[i] / ties_[i];
      }
    }
  }

  bool averages_ = is_one_of<GlobalAveragePooling>(plan.options);
  std::vector<float> ties_;
};

}  // namespace

std::unique_ptr<FusedLayer> make_pooling(const LayerContext& context) {
  if (Window::slides(context.plan.options)) return std::make_unique<PoolingLayer>(context);
  return std::make_unique<GlobalPoolingLayer>(context);
}

}  // namespace knurl::fused
