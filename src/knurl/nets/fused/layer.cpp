#include "knurl/nets/fused/layer.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace knurl::fused {
namespace {

void zero_other_rows(Matrix matrix, Indices kept) {
  float* gap = matrix.data;
  for (const std::size_t row : kept) {
    std::fill(gap, matrix.row(row), 0.0F);
    gap = matrix.row(row + 1);
  }
  std::fill(gap, matrix.row(matrix.rows), 0.0F);
}

}  // namespace

FusedLayer::FusedLayer(const LayerPlan& plan, const Kernels& kernels, std::size_t most_rows, bool trains, bool is_first)
    : plan_(&plan),
      kernels_(&kernels),
      weight_rows_(plan.parameters() / plan.outputs() - 1),
      relu_in_product_(std::holds_alternative<Dense>(plan.options) && plan.activation() == Activation::relu),
      separate_activation_(relu_in_product_ ? Activation::linear : plan.activation()),
      out_(most_rows, plan.outputs()),
      counting_(most_rows),
      input_room_(plan.inputs()),
      output_room_(plan.outputs()) {
  std::iota(counting_.begin(), counting_.end(), 0);
  std::fill_n(slots_.begin(), trains ? slots_.size() : 1, Buffer(weight_rows_ + 1, plan.outputs()));
  if (!trains) return;
  out_gradient_ = out_;
  if (separate_activation_ != Activation::linear) slopes_ = out_;
  if (std::holds_alternative<LayerNorm>(plan.options)) {
    normalized_ = out_;
    inverse_deviations_ = Buffer(1, most_rows);
  } else if (!is_first) {
    transposed_weights_ = Buffer(plan.outputs(), plan.inputs());
  }
}

Matrix FusedLayer::forward(Matrix in, bool training) {
  const Matrix result = out(in.rows);
  if (const auto* norm = std::get_if<LayerNorm>(&plan_->options)) {
    kernels_->normalize(in, normalization(training), biases(Slot::weights), static_cast<float>(norm->epsilon), result);
  } else {
    live_inputs_ = kernels_->live_columns(in, input_room_.data());
    kernels_->multiply({in.data, in.stride, 1, weights(Slot::weights), result, rows_of(in), live_inputs_,
                        biases(Slot::weights), relu_in_product_});
  }
  if (separate_activation_ != Activation::linear) {
    kernels_->activate(separate_activation_, result.with_padding(), training ? slopes_.data() : nullptr);
  }
  return result;
}

float FusedLayer::backward(Matrix in, Matrix in_gradient) {
  const Matrix gradient = out_gradient(in.rows);
  if (relu_in_product_) kernels_->zero_where_inactive(gradient.with_padding(), out_.data());
  if (separate_activation_ != Activation::linear) kernels_->scale_by(gradient.with_padding(), slopes_.data());
  kernels_->sum_columns(gradient, biases(Slot::gradients));

  if (const auto* dense = std::get_if<Dense>(&plan_->options)) return dense_backward(*dense, in, in_gradient);
  kernels_->normalize_back(gradient, normalization(true), weights(Slot::gradients).data, in_gradient);
  return 0;
}

float FusedLayer::dense_backward(const Dense& dense, Matrix in, Matrix in_gradient) {
  const Matrix gradient = out_gradient(in.rows);
  const Matrix weight_gradient = weights(Slot::gradients);
  kernels_->multiply({in.data, 1, in.stride, gradient, weight_gradient, live_inputs_, rows_of(in)});
  zero_other_rows(weight_gradient, live_inputs_);
  if (in_gradient.data != nullptr) {
    kernels_->transpose(weights(Slot::weights), transposed_weights_.matrix());
    kernels_->multiply({gradient.data, gradient.stride, 1, transposed_weights_.matrix(), in_gradient, rows_of(in),
                        kernels_->live_columns(gradient, output_room_.data())});
  }
  if (dense.l1 == 0 && dense.l2 == 0) return 0;
  return kernels_->penalize(weights(Slot::weights).with_padding(), static_cast<float>(dense.l1),
                            static_cast<float>(dense.l2), weight_gradient.data);
}

Normalization FusedLayer::normalization(bool training) const {
  return {weights(Slot::weights).data, normalized_.matrix(), training ? inverse_deviations_.data() : nullptr};
}

void FusedLayer::exchange(Slot slot, const Archive& archive) const {
  // Saved weights have a row for each output, as in PyTorch.
  const Matrix ours = weights(slot);
  std::vector<float> saved(ours.rows * ours.columns);
  const auto for_each_weight = [&](const auto& assign) {
    for (std::size_t row = 0; row < ours.rows; ++row) {
      for (std::size_t column = 0; column < ours.columns; ++column) {
        assign(ours.row(row)[column], saved[column * ours.rows + row]);
      }
    }
  };
  const Archive layer = archive.part(plan_->name);
  if (!archive.restoring()) for_each_weight([](float live, float& stored) { stored = live; });
  layer.array("weight", std::span(saved), plan_->arrays.front().shape);
  if (archive.restoring()) for_each_weight([](float& live, float stored) { live = stored; });
  layer.array("bias", std::span(biases(slot), ours.columns));
}

}  // namespace knurl::fused
