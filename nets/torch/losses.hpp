// The terms of a loss, as LibTorch's operations.
#pragma once

#include "nets/batch_loss.hpp"
#include "nets/torch/tensors.hpp"

namespace knurl::torch_backend {

class Losses {
 public:
  explicit Losses(std::span<const Term> terms) : terms_(terms) {}

  /// Returns each term's mean loss. `all_wanted` has the targets' values.
  Tensors compare(const Tensor& outputs, const Tensor& all_wanted, const Targets& targets);

  // Of the last comparison, and outside autograd.
  Tensors means;
  /// In the first term.
  Tensor differences;

 private:
  Tensor compare_columns(const Tensor& outputs, const Tensor& wanted, const Targets& targets);

  std::span<const Term> terms_;
};

}  // namespace knurl::torch_backend
