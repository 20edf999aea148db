// LibTorch's optimizers, working on moments that Knurl owns and can save by name.
#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <vector>

#include "knurl/nets/options.hpp"

namespace knurl::torch_backend {

struct Parameter {
  at::Tensor value;
  at::Tensor first_moment;
  at::Tensor second_moment;
};

/// Takes step `number`, counting from 1, from the parameters' gradients.
using OptimizerStep = std::function<void(double learning_rate, std::int64_t number)>;

[[nodiscard]] OptimizerStep make_optimizer(const OptimizerOptions& options, const std::vector<Parameter>& parameters);

}  // namespace knurl::torch_backend
