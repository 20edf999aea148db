#include "nets/fused/layer.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace knurl::fused {
namespace {

/// Its parameters are a row of gains and a row of biases.
class NormLayer final : public FusedLayer {
 public:
  explicit NormLayer(const LayerContext& context)
      : FusedLayer(context, Buffer(2, context.plan.outputs())),
        normalized_(context.trains ? context.most_rows : 0, plan.outputs()),
        inverse_deviations_(1, context.most_rows) {}

 private:
  void run_forward(Matrix in, const Pass& pass, Matrix out) override {
    const auto epsilon = static_cast<float>(std::get<LayerNorm>(plan.options).epsilon);
    kernels.normalize(in, normalization(pass.is_training), parameters(Slot::weights).row(1), epsilon, out);
  }

  float run_backward(Matrix /*in*/, Matrix gradient, Matrix in_gradient, Wanted /*wanted*/) override {
    kernels.sum_columns(gradient, parameters(Slot::gradients).row(1));
    kernels.normalize_back(gradient, normalization(true), parameters(Slot::gradients).data, in_gradient);
    return 0;
  }

  [[nodiscard]] Normalization normalization(bool is_training) const {
    return {parameters(Slot::weights).data, normalized_.matrix(), is_training ? inverse_deviations_.data() : nullptr};
  }

  Buffer normalized_;
  Buffer inverse_deviations_;
};

class DropoutLayer final : public FusedLayer {
 public:
  explicit DropoutLayer(const LayerContext& context)
      : FusedLayer(context, {}), factors_(context.most_rows, plan.outputs()) {}

 private:
  void run_forward(Matrix in, const Pass& pass, Matrix out) override {
    std::ranges::copy(in.with_padding(), out.data);
    const double rate = std::get<Dropout>(plan.options).rate;
    drops_ = pass.dropout != nullptr && rate > 0;
    if (!drops_) return;
    for (std::size_t row = 0; row < in.rows; ++row) {
      draw_dropout(rate, *pass.dropout, {factors_.matrix().row(row), in.columns});
    }
    kernels.scale_by(out.with_padding(), factors_.data());
  }

  float run_backward(Matrix /*in*/, Matrix gradient, Matrix in_gradient, Wanted /*wanted*/) override {
    if (in_gradient.data == nullptr) return 0;
    std::ranges::copy(gradient.with_padding(), in_gradient.data);
    if (drops_) kernels.scale_by(in_gradient.with_padding(), factors_.data());
    return 0;
  }

  Buffer factors_;
  bool drops_ = false;
};

/// For a layer that only joins or reshapes.
class CopyLayer final : public FusedLayer {
 public:
  explicit CopyLayer(const LayerContext& context) : FusedLayer(context, {}) {}

 private:
  void run_forward(Matrix in, const Pass& /*pass*/, Matrix out) override {
    std::ranges::copy(in.with_padding(), out.data);
  }

  float run_backward(Matrix /*in*/, Matrix gradient, Matrix in_gradient, Wanted /*wanted*/) override {
    if (in_gradient.data != nullptr) std::ranges::copy(gradient.with_padding(), in_gradient.data);
    return 0;
  }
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
  float run_backward(Matrix in, Matrix gradient, Matrix in_gradient, Wanted /*wanted*/) override {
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
    return 0;
  }

  bool averages_ = is_one_of<GlobalAveragePooling>(plan.options);
  std::vector<float> ties_;
};

}  // namespace

FusedLayer::FusedLayer(const LayerContext& context, const Buffer& parameters, bool applies_relu)
    : plan(context.plan),
      kernels(context.kernels),
      is_rectified_(applies_relu && plan.activation() == Activation::relu),
      separate_activation_(is_rectified_ ? Activation::linear : plan.activation()),
      out_(context.most_rows, plan.outputs()) {
  std::fill_n(slots_.begin(), context.trains ? slots_.size() : 1, parameters);
  if (context.trains) out_gradient_ = out_;
  if (context.trains && separate_activation_ != Activation::linear) slopes_ = out_;
}

Matrix FusedLayer::forward(Matrix in, const Pass& pass) {
  const Matrix result = out(in.rows);
  run_forward(in, pass, result);
  if (separate_activation_ != Activation::linear) {
    kernels.activate(separate_activation_, result.with_padding(), pass.is_training ? slopes_.data() : nullptr);
  }
  return result;
}

float FusedLayer::backward(Matrix in, Matrix in_gradient, Wanted wanted) {
  const Matrix gradient = out_gradient(in.rows);
  if (is_rectified_) kernels.zero_where_inactive(gradient.with_padding(), out_.data());
  if (separate_activation_ != Activation::linear) kernels.scale_by(gradient.with_padding(), slopes_.data());
  return run_backward(in, gradient, in_gradient, wanted);
}

void FusedLayer::exchange(Slot slot, const Archive& archive) const {
  const Matrix all = parameters(slot);
  for (std::size_t row = 0; row < plan.arrays.size(); ++row) {
    archive.array(plan.arrays[row].name, std::span(all.row(row), all.columns));
  }
}

std::unique_ptr<FusedLayer> make_layer(const LayerContext& context) {
  if (is_one_of<Dense>(context.plan.options)) return make_dense(context);
  if (context.plan.state_size > 0) return make_recurrent(context);
  if (is_one_of<LayerNorm>(context.plan.options)) return std::make_unique<NormLayer>(context);
  if (is_one_of<Dropout>(context.plan.options)) return std::make_unique<DropoutLayer>(context);
  if (is_one_of<Flatten, Reshape>(context.plan.options)) return std::make_unique<CopyLayer>(context);
  return std::make_unique<GlobalPoolingLayer>(context);
}

}  // namespace knurl::fused
