// Which terms train which parameters, with which optimizer.
#pragma once

#include "nets/estimator.hpp"
#include "nets/torch/optimizer.hpp"
#include "nets/torch/tensors.hpp"

namespace knurl::torch_backend {

/// The terms that take one step together, and what they train.
struct Group {
  /// Begins the names of its moments.
  std::string prefix;
  std::vector<std::size_t> terms;
  OptimizerOptions optimizer;
  /// Its one term, if that stands alone.
  const Term* own = nullptr;
  /// The layers whose L1 and L2 it minimises: each belongs to the first group that trains it.
  std::vector<std::size_t> penalised{};
  std::vector<std::string> names{};
  std::vector<Parameter> parameters{};
  OptimizerStep step{};
  /// For each parameter, from the last backward pass.
  Tensors gradients{};
};

/// `arrays` has each layer's.
[[nodiscard]] std::vector<Group> make_groups(const EstimatorSpec& spec, const std::vector<Tensors>& arrays);

[[nodiscard]] Tensor with_penalties(Tensor loss, const Group& group, const NetPlan& net,
                                    const std::vector<Tensors>& arrays);

/// Clips the group's gradients, and takes step `number`.
void take_step(const Group& group, double learning_rate, std::int64_t number);

}  // namespace knurl::torch_backend
