// A program's own layers and losses, inside autograd.
#pragma once

#include "nets/loss.hpp"
#include "nets/plan.hpp"
#include "nets/torch/tensors.hpp"

namespace knurl::torch_backend {

[[nodiscard]] Tensor run_custom(const LayerPlan& layer, const Tensors& arrays, const Tensor& x);

/// The mean over rows.
[[nodiscard]] Tensor custom_loss(const Loss& loss, const Tensor& outputs, const Tensor& targets);

}  // namespace knurl::torch_backend
