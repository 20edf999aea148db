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

  void run_backward(Matrix /*in*/, Matrix gradient, Matrix in_gradient, Wanted /*wanted*/) override {
    kernels.sum_columns(gradient, parameters(Slot::gradients).row(1));
    kernels.normalize_back(gradient, normalization(true), parameters(Slot::gradients).data, in_gradient);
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

  void run_backward(Matrix /*in*/, Matrix gradient, Matrix in_gradient, Wanted /*wanted*/) override {
    if (in_gradient.data == nullptr) return;
    std::ranges::copy(gradient.with_padding(), in_gradient.data);
    if (drops_) kernels.scale_by(in_gradient.with_padding(), factors_.data());
  }

  Buffer factors_;
  bool drops_ = false;
};

/// For a layer that only joins, adds or moves its inputs, which the graph does for it.
class CopyLayer final : public FusedLayer {
 public:
  explicit CopyLayer(const LayerContext& context) : FusedLayer(context, {}) {}

 private:
  void run_forward(Matrix in, const Pass& /*pass*/, Matrix out) override { copy(in, out); }

  void run_backward(Matrix /*in*/, Matrix gradient, Matrix in_gradient, Wanted /*wanted*/) override {
    if (in_gradient.data != nullptr) copy(gradient, in_gradient);
  }

  void copy(Matrix from, Matrix to) const {
    engine.share(from.rows, moving_work(from), [&](std::size_t first, std::size_t count) {
      std::ranges::copy(from.slice(first, count).with_padding(), to.row(first));
    });
  }
};

}  // namespace

FusedLayer::FusedLayer(const LayerContext& context, const Buffer& parameters, bool can_apply_relu)
    : plan(context.plan),
      engine(context.engine),
      kernels(engine.kernels),
      applies_relu(can_apply_relu && plan.activation() == Activation::relu),
      trained_rows_(parameters.matrix().rows - std::ranges::count_if(plan.arrays, &ParameterPlan::is_buffer)),
      separate_activation_(applies_relu ? Activation::linear : plan.activation()),
      out_(context.most_rows, plan.outputs()) {
  std::fill_n(slots_.begin(), context.trains ? slots_.size() : 1, parameters);
  if (context.trains) out_gradient_ = out_;
  if (context.trains && keeps_slopes()) slopes_ = out_;
}

Matrix FusedLayer::forward(Matrix in, const Pass& pass) {
  const Matrix result = out(in.rows);
  run_forward(in, pass, result);
  if (separate_activation_ == Activation::linear) return result;
  engine.share(in.rows, moving_work(result), [&](std::size_t first, std::size_t count) {
    kernels.activate(separate_activation_, result.slice(first, count).with_padding(),
                     pass.is_training && keeps_slopes() ? slopes_.matrix().row(first) : nullptr);
  });
  return result;
}

void FusedLayer::backward(Matrix in, Matrix in_gradient, Wanted wanted) {
  const Matrix gradient = out_gradient(in.rows);
  if (plan.activation() != Activation::linear) {
    engine.share(in.rows, moving_work(gradient), [&](std::size_t first, std::size_t count) {
      const std::span<float> own = gradient.slice(first, count).with_padding();
      keeps_slopes() ? kernels.scale_by(own, slopes_.matrix().row(first))
                     : kernels.zero_where_inactive(own, out_.matrix().row(first));
    });
  }
  run_backward(in, gradient, in_gradient, wanted);
}

void FusedLayer::exchange(Slot slot, const Archive& archive) const {
  // Statistics have no moments, but a frozen layer saves zeros for all its arrays.
  const Matrix all = slot == Slot::weights || !plan.trains ? parameters(slot) : trained(slot);
  for (std::size_t row = 0; row < all.rows; ++row) {
    archive.array(plan.arrays[row].name, std::span(all.row(row), all.columns));
  }
}

void FusedLayer::exchange_weights(Matrix ours, std::size_t array, const Archive& archive,
                                  const std::function<std::size_t(std::size_t)>& row_of) const {
  std::vector<float> saved(ours.rows * ours.columns);
  const auto for_each_weight = [&](const auto& assign) {
    // A line at a time, as one side is read down its columns.
    for (std::size_t first = 0; first < ours.columns; first += line_floats) {
      for (std::size_t place = 0; place < ours.rows; ++place) {
        float* row = ours.row(row_of(place));
        for (std::size_t column = first; column < std::min(first + line_floats, ours.columns); ++column) {
          assign(row[column], saved[column * ours.rows + place]);
        }
      }
    }
  };
  if (!archive.restoring()) for_each_weight([](float live, float& stored) { stored = live; });
  archive.array(plan.arrays[array].name, std::span(saved), plan.arrays[array].shape);
  if (archive.restoring()) for_each_weight([](float& live, float stored) { live = stored; });
  archive.array(plan.arrays[array + 1].name, std::span(ours.row(ours.rows), ours.columns));
}

std::unique_ptr<FusedLayer> make_layer(const LayerContext& context) {
  const Layer& kind = context.plan.options;
  if (is_one_of<Dense>(kind)) return make_dense(context);
  if (is_one_of<Conv1d, Conv2d>(kind)) return make_convolution(context);
  if (is_one_of<BatchNorm>(kind)) return make_batch_norm(context);
  if (context.plan.state_size > 0) return make_recurrent(context);
  if (is_one_of<LayerNorm>(kind)) return std::make_unique<NormLayer>(context);
  if (is_one_of<Dropout>(kind)) return std::make_unique<DropoutLayer>(context);
  if (is_one_of<Flatten, Reshape, ChannelsLast, Residual>(kind)) return std::make_unique<CopyLayer>(context);
  return make_pooling(context);
}

}  // namespace knurl::fused
