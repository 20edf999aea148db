// One layer of the fused back end, with its parameters and the buffers of its last pass.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include "nets/estimator.hpp"
#include "nets/fused/engine.hpp"

namespace knurl::fused {

/// A layer allocates all that it will need for `most_rows` rows when it is made.
struct LayerContext {
  const LayerPlan& plan;
  const Engine& engine;
  std::size_t most_rows;
  bool trains;
  /// A convolution's input is this many pictures, one after another, which share its channels.
  std::size_t planes = 1;
};

struct Pass {
  /// `backward` may follow.
  bool is_training = false;
  Random* dropout = nullptr;
  // These must last until the next pass.
  Sequences sequences{};
  std::span<const float> noise{};
  /// Unless it is empty, a convolution reads these, times the scale, in place of its inputs.
  std::span<const std::uint8_t> bytes{};
  float bytes_scale = 1;
};

class FusedLayer {
 public:
  using Slot = Estimator::Slot;

  virtual ~FusedLayer() = default;

  /// The result lasts until the next call.
  Matrix forward(Matrix in, const Pass& pass);
  /// After a training pass on `in`: fills the gradients slot if that is wanted, and `in_gradient` unless it is empty.
  void backward(Matrix in, Matrix in_gradient, Wanted wanted);

  [[nodiscard]] Matrix out(std::size_t rows) const { return out_.top(rows); }
  /// Where the next layer, or the loss, writes the gradient of this layer's outputs.
  [[nodiscard]] Matrix out_gradient(std::size_t rows) const { return out_gradient_.top(rows); }
  /// All of them, in an order of the layer's own.
  [[nodiscard]] Matrix parameters(Slot slot) const { return slots_.at(static_cast<std::size_t>(slot)).matrix(); }
  /// The first rows of those are for the optimizer, and the rest are statistics.
  [[nodiscard]] Matrix trained(Slot slot) const { return parameters(slot).top(trained_rows_); }
  [[nodiscard]] Matrix statistics() const {
    return parameters(Slot::weights).slice(trained_rows_, parameters(Slot::weights).rows - trained_rows_);
  }
  /// A dense layer's or a convolution's, without the biases: a row for each number that an output reads.
  [[nodiscard]] Matrix weights(Slot slot) const { return parameters(slot).top(fan_in); }
  /// By default, each array is one row of `parameters`.
  virtual void exchange(Slot slot, const Archive& archive) const;

  const LayerPlan& plan;

 protected:
  /// A layer that `can_apply_relu` does so in `run_forward`, if that is its activation.
  FusedLayer(const LayerContext& context, const Buffer& parameters, bool can_apply_relu = false);

  /// The numbers that each output reads.
  [[nodiscard]] static std::size_t fan_in_of(const LayerPlan& layer) {
    return layer.arrays.empty() ? 0 : elements_in(layer.arrays[0].shape) / layer.arrays[0].shape[0];
  }

  /// For a matrix whose columns are the first axis of this array. `row_of` gives the row for a place on its other axes.
  /// The next array is the row of biases after it.
  void exchange_weights(Matrix ours, std::size_t array, const Archive& archive,
                        const std::function<std::size_t(std::size_t)>& row_of = std::identity()) const;

  const Engine& engine;
  const Kernels& kernels;
  const std::size_t fan_in = fan_in_of(plan);
  const bool applies_relu;

 private:
  // Before the activation.
  virtual void run_forward(Matrix in, const Pass& pass, Matrix out) = 0;
  virtual void run_backward(Matrix in, Matrix gradient, Matrix in_gradient, Wanted wanted) = 0;

  /// A ReLU's outputs show where its slope is 0.
  [[nodiscard]] bool keeps_slopes() const {
    return separate_activation_ != Activation::linear && separate_activation_ != Activation::relu;
  }

  std::size_t trained_rows_;
  Activation separate_activation_;
  std::array<Buffer, 4> slots_;
  Buffer out_;
  Buffer out_gradient_;
  Buffer slopes_;
};

[[nodiscard]] std::unique_ptr<FusedLayer> make_dense(const LayerContext& context);
[[nodiscard]] std::unique_ptr<FusedLayer> make_convolution(const LayerContext& context);
[[nodiscard]] std::unique_ptr<FusedLayer> make_pooling(const LayerContext& context);
[[nodiscard]] std::unique_ptr<FusedLayer> make_batch_norm(const LayerContext& context);
[[nodiscard]] std::unique_ptr<FusedLayer> make_recurrent(const LayerContext& context);
[[nodiscard]] std::unique_ptr<FusedLayer> make_layer(const LayerContext& context);

}  // namespace knurl::fused
