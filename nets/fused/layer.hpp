// One layer of the fused back end, with its parameters and the buffers of its last pass.
#pragma once

#include <array>
#include <vector>

#include "nets/estimator.hpp"
#include "nets/fused/kernels.hpp"

namespace knurl::fused {

class FusedLayer {
 public:
  using Slot = Estimator::Slot;

  /// Allocates all that it will need for `most_rows` rows.
  FusedLayer(const LayerPlan& plan, const Kernels& kernels, std::size_t most_rows, bool trains, bool is_first);

  /// The result lasts until the next call, and so must any `noise`.
  Matrix forward(Matrix in, bool training, std::span<const float> noise);

  /// Where the next layer, or the loss, writes the gradient of this layer's outputs.
  [[nodiscard]] Matrix out_gradient(std::size_t rows) const { return out_gradient_.top(rows); }
  [[nodiscard]] Matrix out(std::size_t rows) const { return out_.top(rows); }

  /// After a training pass on `in`: fills the gradients slot, and `in_gradient` unless it is empty. Returns the
  /// layer's L1 and L2 penalty.
  float backward(Matrix in, Matrix in_gradient);

  /// A row of weights for each input (a layer norm has one, its gains), and then the row of biases. A noisy layer then
  /// has their sigmas, in the same form.
  [[nodiscard]] Matrix parameters(Slot slot) const { return slots_.at(static_cast<std::size_t>(slot)).matrix(); }

  [[nodiscard]] const LayerPlan& plan() const { return *plan_; }

  void exchange(Slot slot, const Archive& archive) const;

 private:
  [[nodiscard]] Matrix weights(Slot slot) const { return parameters(slot).top(weight_rows_); }
  [[nodiscard]] float* biases(Slot slot) const { return parameters(slot).row(weight_rows_); }
  [[nodiscard]] Indices first(std::size_t count) const { return {counting_.data(), count}; }
  [[nodiscard]] Normalization normalization(bool training) const;
  [[nodiscard]] Matrix sigmas(Slot slot) const;
  /// The weights of the last pass, noise included, with the row of biases after them.
  [[nodiscard]] Matrix weights_in_use() const {
    return noise_.empty() ? weights(Slot::weights) : noisy_.top(weight_rows_);
  }
  /// Calls `use` with each row's number, its factor, a bias's being 1, and the columns' factors.
  void for_each_noisy_row(const auto& use) const;
  void multiply_back(Matrix in, Matrix in_gradient);
  float dense_backward(const Dense& dense, Matrix in, Matrix in_gradient);

  const LayerPlan* plan_;
  const Kernels* kernels_;
  std::size_t weight_rows_;
  /// A dense layer's ReLU is applied inside its product, and its outputs show where the slope is 0.
  bool relu_in_product_;
  Activation separate_activation_;
  std::array<Buffer, 4> slots_;
  Buffer out_;
  Buffer out_gradient_;
  Buffer slopes_;
  Buffer transposed_weights_;
  Buffer packed_gradient_;
  Buffer packed_weights_;
  Buffer noisy_;
  std::span<const float> noise_;
  Buffer normalized_;
  Buffer inverse_deviations_;
  std::vector<std::uint32_t> counting_;
  std::vector<std::uint32_t> input_room_;
  std::vector<std::uint32_t> output_room_;
  std::vector<Indices> tile_inputs_;
};

}  // namespace knurl::fused
