// A planned net, as LibTorch's operations.
#pragma once

#include "nets/estimator.hpp"
#include "nets/torch/tensors.hpp"

namespace knurl::torch_backend {

/// For each layer: a dropout layer's factors, a noisy layer's noise, or nothing.
using Drawn = at::TensorList;

/// `arrays` has each layer's, in its plan's order. It is a training pass if autograd is on. Returns a row of outputs
/// for each row of `rows`.
[[nodiscard]] Tensor run_net(const EstimatorSpec& spec, const std::vector<Tensors>& arrays, const Tensor& rows,
                             Drawn drawn, const Sequences& sequences = {});

}  // namespace knurl::torch_backend
