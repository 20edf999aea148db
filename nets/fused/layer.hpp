// One layer of the fused back end, with its parameters and the buffers of its last pass.
#pragma once

#include <array>
#include <memory>

#include "nets/estimator.hpp"
#include "nets/fused/kernels.hpp"

namespace knurl::fused {

/// A layer allocates all that it will need for `most_rows` rows when it is made.
struct LayerContext {
  const LayerPlan& plan;
  const Kernels& kernels;
  std::size_t most_rows;
  bool trains;
};

struct Pass {
  /// `backward` may follow.
  bool is_training = false;
  Random* dropout = nullptr;
  // These must last until the next pass.
  Sequences sequences{};
  std::span<const float> noise{};
};

class FusedLayer {
 public:
  using Slot = Estimator::Slot;

  virtual ~FusedLayer() = default;

  /// The result lasts until the next call.
  Matrix forward(Matrix in, const Pass& pass);
  /// After a training pass on `in`: fills the gradients slot if that is wanted, and `in_gradient` unless it is empty.
  /// Returns the layer's L1 and L2 penalty.
  float backward(Matrix in, Matrix in_gradient, Wanted wanted);

  [[nodiscard]] Matrix out(std::size_t rows) const { return out_.top(rows); }
  /// Where the next layer, or the loss, writes the gradient of this layer's outputs.
  [[nodiscard]] Matrix out_gradient(std::size_t rows) const { return out_gradient_.top(rows); }
  /// All of them, in an order of the layer's own.
  [[nodiscard]] Matrix parameters(Slot slot) const { return slots_.at(static_cast<std::size_t>(slot)).matrix(); }
  /// By default, each array is one row of `parameters`.
  virtual void exchange(Slot slot, const Archive& archive) const;

  const LayerPlan& plan;

 protected:
  /// A layer that `applies_relu` does so in `run_forward`, and its outputs show where the slope is 0.
  FusedLayer(const LayerContext& context, const Buffer& parameters, bool applies_relu = false);

  const Kernels& kernels;

 private:
  // Before the activation.
  virtual void run_forward(Matrix in, const Pass& pass, Matrix out) = 0;
  virtual float run_backward(Matrix in, Matrix gradient, Matrix in_gradient, Wanted wanted) = 0;

  bool is_rectified_;
  Activation separate_activation_;
  std::array<Buffer, 4> slots_;
  Buffer out_;
  Buffer out_gradient_;
  Buffer slopes_;
};

[[nodiscard]] std::unique_ptr<FusedLayer> make_dense(const LayerContext& context);
[[nodiscard]] std::unique_ptr<FusedLayer> make_recurrent(const LayerContext& context);
[[nodiscard]] std::unique_ptr<FusedLayer> make_layer(const LayerContext& context);

}  // namespace knurl::fused
