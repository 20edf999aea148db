#include "nets/fused/layer.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

namespace knurl::fused {
namespace {

/// Moving a line takes about as long as this many multiply-adds of one.
constexpr std::size_t packing_cost = 8;

std::size_t tiles_in(std::size_t rows) { return (rows + tile_rows - 1) / tile_rows; }

/// In the room of a matrix that is at least a line wider.
Matrix narrowed(Matrix room, std::size_t columns) {
  return {room.data, room.rows, columns, stride_for(columns + line_floats)};
}

void zero_other_rows(Matrix matrix, Indices kept) {
  float* gap = matrix.data;
  for (const std::size_t row : kept) {
    std::fill(gap, matrix.row(row), 0.0F);
    gap = matrix.row(row + 1);
  }
  std::fill(gap, matrix.row(matrix.rows), 0.0F);
}

/// Adds `share` of each action's part of a row to the state's.
void gather_into_state(float* row, std::size_t columns, std::size_t width, float share) {
  float* state = row + columns - width;
  for (const float* action = row; action < state; action += width) {
    for (std::size_t i = 0; i < width; ++i) state[i] += share * action[i];
  }
}

/// The other way round.
void spread_from_state(float* row, std::size_t columns, std::size_t width, float share) {
  const float* state = row + columns - width;
  for (float* action = row; action < state; action += width) {
    for (std::size_t i = 0; i < width; ++i) action[i] += share * state[i];
  }
}

/// A dueling head's outputs, or going back, their gradients.
void duel(Matrix matrix, std::size_t width, bool goes_back) {
  const float mean = -static_cast<float>(width) / static_cast<float>(matrix.columns - width);
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    gather_into_state(matrix.row(row), matrix.columns, width, goes_back ? 1 : mean);
    spread_from_state(matrix.row(row), matrix.columns, width, goes_back ? mean : 1);
  }
}

}  // namespace

FusedLayer::FusedLayer(const LayerPlan& plan, const Kernels& kernels, std::size_t most_rows, bool trains, bool is_first)
    : plan_(&plan),
      kernels_(&kernels),
      weight_rows_(elements_in(plan.arrays.front().shape) / plan.outputs()),
      relu_in_product_(std::holds_alternative<Dense>(plan.options) && plan.activation() == Activation::relu),
      separate_activation_(relu_in_product_ ? Activation::linear : plan.activation()),
      out_(most_rows, plan.outputs()),
      counting_(std::max(most_rows, plan.outputs())),
      input_room_(tiles_in(most_rows) * plan.inputs() + line_floats),
      output_room_(plan.outputs() + line_floats),
      tile_inputs_(tiles_in(most_rows)) {
  std::iota(counting_.begin(), counting_.end(), 0);
  std::fill_n(slots_.begin(), trains ? slots_.size() : 1, Buffer(plan.parameters() / plan.outputs(), plan.outputs()));
  if (plan.is_noisy) noisy_ = Buffer(weight_rows_ + 1, plan.outputs());
  if (!trains) return;
  out_gradient_ = out_;
  if (separate_activation_ != Activation::linear) slopes_ = out_;
  if (std::holds_alternative<LayerNorm>(plan.options)) {
    normalized_ = out_;
    inverse_deviations_ = Buffer(1, most_rows);
  } else {
    packed_gradient_ = out_;
    packed_weights_ = Buffer(weight_rows_, plan.outputs());
    if (!is_first) transposed_weights_ = Buffer(plan.outputs(), plan.inputs());
  }
}

Matrix FusedLayer::sigmas(Slot slot) const {
  Matrix block = parameters(slot).top(weight_rows_ + 1);
  block.data = block.row(block.rows);
  return block;
}

void FusedLayer::for_each_noisy_row(const auto& use) const {
  for (std::size_t row = 0; row <= weight_rows_ && !noise_.empty(); ++row) {
    use(row, row < weight_rows_ ? noise_[row] : 1.0F, noise_.subspan(weight_rows_));
  }
}

Matrix FusedLayer::forward(Matrix in, bool training, std::span<const float> noise) {
  noise_ = noise;
  for_each_noisy_row([&](std::size_t row, float factor, std::span<const float> across) {
    const float* mean = parameters(Slot::weights).row(row);
    const float* sigma = sigmas(Slot::weights).row(row);
    float* noisy = noisy_.matrix().row(row);
    for (std::size_t i = 0; i < across.size(); ++i) noisy[i] = mean[i] + sigma[i] * (factor * across[i]);
  });
  const Matrix result = out(in.rows);
  if (const auto* norm = std::get_if<LayerNorm>(&plan_->options)) {
    kernels_->normalize(in, normalization(training), biases(Slot::weights), static_cast<float>(norm->epsilon), result);
  } else {
    kernels_->live_columns_of_tiles(in, input_room_.data(), tile_inputs_.data());
    const Matrix used = weights_in_use();
    kernels_->multiply(
        {in.data, in.stride, 1, used, result, first(in.rows), tile_inputs_, used.row(used.rows), relu_in_product_});
    if (plan_->state_outputs > 0) duel(result, plan_->state_outputs, false);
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
  if (plan_->state_outputs > 0) duel(gradient, plan_->state_outputs, true);
  kernels_->sum_columns(gradient, biases(Slot::gradients));

  if (const auto* dense = std::get_if<Dense>(&plan_->options)) return dense_backward(*dense, in, in_gradient);
  kernels_->normalize_back(gradient, normalization(true), weights(Slot::gradients).data, in_gradient);
  return 0;
}

/// A trained ReLU layer has many units that no row of a batch activates, so the others are first packed side by side.
void FusedLayer::multiply_back(Matrix in, Matrix in_gradient) {
  const Indices rows = first(in.rows);
  const Indices inputs = kernels_->live_columns(in, input_room_.data());
  Matrix gradient = out_gradient(in.rows);
  const Indices outputs = kernels_->live_columns(gradient, output_room_.data());
  const std::size_t lines = lines_for(gradient.columns);
  const bool packs =
      (lines - lines_for(outputs.size())) * inputs.size() * in.rows > packing_cost * lines * (in.rows + 2 * in.columns);
  const Matrix packed = narrowed(packed_weights_.matrix(), outputs.size());
  if (packs) {
    gradient = narrowed(packed_gradient_.top(in.rows), outputs.size());
    kernels_->pack(out_gradient(in.rows), outputs, gradient);
  }

  kernels_->multiply({in.data, 1, in.stride, gradient, packs ? packed : weights(Slot::gradients), inputs, {&rows, 1}});
  if (packs) kernels_->unpack(packed, inputs, outputs, weights(Slot::gradients));
  zero_other_rows(weights(Slot::gradients), inputs);
  if (in_gradient.data == nullptr) return;

  if (packs) kernels_->pack(weights_in_use(), outputs, packed);
  const Matrix transposed = transposed_weights_.top(gradient.columns);
  kernels_->transpose(packs ? packed : weights_in_use(), transposed);
  const Indices depth = packs ? first(outputs.size()) : outputs;
  kernels_->multiply({gradient.data, gradient.stride, 1, transposed, in_gradient, rows, {&depth, 1}});
}

float FusedLayer::dense_backward(const Dense& dense, Matrix in, Matrix in_gradient) {
  multiply_back(in, in_gradient);
  const Matrix weight_gradient = weights(Slot::gradients);
  if (plan_->is_noisy && noise_.empty()) std::ranges::fill(sigmas(Slot::gradients).with_padding(), 0.0F);
  for_each_noisy_row([&](std::size_t row, float factor, std::span<const float> across) {
    const float* of_mean = weight_gradient.row(row);
    float* of_sigma = sigmas(Slot::gradients).row(row);
    for (std::size_t i = 0; i < across.size(); ++i) of_sigma[i] = of_mean[i] * (factor * across[i]);
  });
  if (dense.l1 == 0 && dense.l2 == 0) return 0;
  return kernels_->penalize(weights(Slot::weights).with_padding(), static_cast<float>(dense.l1),
                            static_cast<float>(dense.l2), weight_gradient.data);
}

Normalization FusedLayer::normalization(bool training) const {
  return {weights(Slot::weights).data, normalized_.matrix(), training ? inverse_deviations_.data() : nullptr};
}

void FusedLayer::exchange(Slot slot, const Archive& archive) const {
  const Archive layer = archive.part(plan_->name);
  for (std::size_t index = 0; index < plan_->arrays.size(); index += 2) {
    // Saved weights have a row for each output, as in PyTorch.
    const Matrix ours = (index == 0 ? parameters(slot) : sigmas(slot)).top(weight_rows_);
    std::vector<float> saved(ours.rows * ours.columns);
    const auto for_each_weight = [&](const auto& assign) {
      for (std::size_t row = 0; row < ours.rows; ++row) {
        for (std::size_t column = 0; column < ours.columns; ++column) {
          assign(ours.row(row)[column], saved[column * ours.rows + row]);
        }
      }
    };
    if (!archive.restoring()) for_each_weight([](float live, float& stored) { stored = live; });
    layer.array(plan_->arrays[index].name, std::span(saved), plan_->arrays[index].shape);
    if (archive.restoring()) for_each_weight([](float& live, float stored) { live = stored; });
    layer.array(plan_->arrays[index + 1].name, std::span(ours.row(ours.rows), ours.columns));
  }
}

}  // namespace knurl::fused
