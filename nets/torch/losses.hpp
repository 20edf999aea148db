// The terms of a loss, as LibTorch's operations.
#pragma once

#include "nets/batch_loss.hpp"
#include "nets/torch/tensors.hpp"

namespace knurl::torch_backend {

/// As `Targets`, on the device. The last two may be undefined.
struct TargetTensors {
  Tensor values;
  Tensor columns;
  Tensor weights;
};

class Losses {
 public:
  Losses(std::span<const Term> terms, c10::Device device);

  /// Returns each term's mean loss, and then the first term's differences, which are outside autograd.
  [[nodiscard]] Tensors compare(const Tensor& outputs, const TargetTensors& targets) const;

 private:
  [[nodiscard]] Tensors compare_columns(const Tensor& outputs, const TargetTensors& targets) const;

  std::span<const Term> terms_;
  /// For each term. It may be undefined.
  Tensors class_weights_;
};

}  // namespace knurl::torch_backend
