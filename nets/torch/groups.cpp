#include "nets/torch/groups.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/stack.h>

namespace knurl::torch_backend {
namespace {

void clip(const OptimizerOptions& options, Tensors gradients) {
  std::erase_if(gradients, [](const Tensor& gradient) { return !gradient.defined(); });
  Tensors lengths;
  for (const Tensor& gradient : gradients) {
    if (options.clip_value) gradient.clamp_(-*options.clip_value, *options.clip_value);
    if (options.clip_norm) lengths.push_back(gradient.norm());
  }
  if (lengths.empty()) return;
  const Tensor scale = (*options.clip_norm / (at::stack(lengths).norm() + clip_epsilon)).clamp_max(1.0);
  for (const Tensor& gradient : gradients) gradient.mul_(scale);
}

}  // namespace

std::vector<Group> make_groups(const EstimatorSpec& spec, const std::vector<Tensors>& arrays) {
  const OptimizerOptions& shared = spec.optimizer.value();
  std::vector<Group> groups;
  groups.push_back({"", {}, shared});
  for (std::size_t i = 0; i < spec.terms.size(); ++i) {
    const Term& term = spec.terms[i];
    if (term.stands_alone()) {
      groups.push_back({term.name + "/", {i}, term.optimizer.value_or(shared), &term});
    } else {
      groups.front().terms.push_back(i);
    }
  }
  if (groups.size() > 1) std::erase_if(groups, [](const Group& group) { return group.terms.empty(); });

  for (std::size_t index = 0; index < arrays.size(); ++index) {
    const LayerPlan& layer = spec.net.layers[index];
    bool is_claimed = false;
    for (Group& group : groups) {
      if (group.own != nullptr && !group.own->layers.empty() && !group.own->layers[index]) continue;
      if (!std::exchange(is_claimed, true)) group.penalised.push_back(index);
      for (std::size_t i = 0; i < layer.arrays.size(); ++i) {
        const Tensor& value = arrays[index][i];
        if (!value.requires_grad()) continue;
        group.names.push_back(layer.name + "." + layer.arrays[i].name);
        group.parameters.push_back({value, value.new_zeros(value.sizes()), value.new_zeros(value.sizes())});
      }
    }
  }
  for (Group& group : groups) group.step = make_optimizer(group.optimizer, group.parameters);
  return groups;
}

Tensor with_penalties(Tensor loss, const Group& group, const NetPlan& net, const std::vector<Tensors>& arrays) {
  for (const std::size_t index : group.penalised) {
    const auto penalise = [&](const auto& layer) {
      if constexpr (requires { layer.l1; }) {
        if (layer.l1 > 0) loss = loss + arrays[index][0].abs().sum() * layer.l1;
        if (layer.l2 > 0) loss = loss + arrays[index][0].square().sum() * layer.l2;
      }
    };
    std::visit(penalise, net.layers[index].options);
  }
  return loss;
}

void take_step(const Group& group, double learning_rate, std::int64_t number) {
  clip(group.optimizer, group.gradients);
  for (std::size_t i = 0; i < group.parameters.size(); ++i) {
    group.parameters[i].value.mutable_grad() = group.gradients[i];
  }
  const bool has_rate = group.own != nullptr && group.own->optimizer;
  group.step(has_rate ? value_at(group.own->optimizer->learning_rate, number - 1) : learning_rate, number);
}

}  // namespace knurl::torch_backend
