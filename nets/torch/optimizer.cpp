#include "nets/torch/optimizer.hpp"

#include <ATen/ops/_fused_adam.h>
#include <ATen/ops/_fused_adamw.h>
#include <torch/optim/adagrad.h>
#include <torch/optim/rmsprop.h>
#include <torch/optim/sgd.h>

#include <array>
#include <memory>

namespace knurl::torch_backend {
namespace {

namespace optim = torch::optim;
using Parameters = std::vector<Parameter>;

/// `adopt` gives a parameter's moments to its state, where LibTorch would otherwise make its own at the first step.
template <class Optimizer, class State>
OptimizerStep bind(const Parameters& parameters, const auto& options, const auto& adopt) {
  std::vector<at::Tensor> values;
  for (const Parameter& parameter : parameters) values.push_back(parameter.value);
  auto optimizer = std::make_shared<Optimizer>(values, options);
  for (const Parameter& parameter : parameters) {
    auto state = std::make_unique<State>();
    adopt(*state, parameter);
    optimizer->state().insert_or_assign(parameter.value.unsafeGetTensorImpl(), std::move(state));
  }
  return [optimizer](double learning_rate, [[maybe_unused]] std::int64_t number) {
    optimizer->param_groups().front().options().set_lr(learning_rate);
    if constexpr (requires(State state) { state.step(); }) {
      for (auto& entry : optimizer->state()) static_cast<State&>(*entry.second).step(number - 1);
    }
    optimizer->step();
  };
}

/// One pass over each parameter. LibTorch's Adam class makes several.
OptimizerStep bind_adam(const auto& rule, const Parameters& parameters, const auto& fused_step) {
  return [=](double learning_rate, std::int64_t number) {
    std::array<std::vector<at::Tensor>, 4> lists;
    auto& [values, gradients, first_moments, second_moments] = lists;
    for (const Parameter& one : parameters) {
      if (!one.value.grad().defined()) continue;
      values.push_back(one.value);
      gradients.push_back(one.value.grad().contiguous());
      first_moments.push_back(one.first_moment);
      second_moments.push_back(one.second_moment);
    }
    if (values.empty()) return;
    const std::vector counts(values.size(), values.front().new_full({}, number));
    fused_step(values, gradients, first_moments, second_moments, at::TensorList(), counts, learning_rate, rule.beta1,
               rule.beta2, rule.weight_decay, rule.epsilon, false, false);
  };
}

OptimizerStep make(const Adam& rule, const Parameters& parameters) {
  return bind_adam(rule, parameters, [](const auto&... arguments) { at::_fused_adam_(arguments...); });
}

OptimizerStep make(const AdamW& rule, const Parameters& parameters) {
  return bind_adam(rule, parameters, [](const auto&... arguments) { at::_fused_adamw_(arguments...); });
}

OptimizerStep make(const Sgd& rule, const Parameters& parameters) {
  const auto options =
      optim::SGDOptions(0).momentum(rule.momentum).nesterov(rule.nesterov).weight_decay(rule.weight_decay);
  return bind<optim::SGD, optim::SGDParamState>(parameters, options, [](auto& state, const Parameter& parameter) {
    state.momentum_buffer(parameter.first_moment);
  });
}

OptimizerStep make(const RmsProp& rule, const Parameters& parameters) {
  const auto options = optim::RMSpropOptions()
                           .alpha(rule.alpha)
                           .momentum(rule.momentum)
                           .eps(rule.epsilon)
                           .weight_decay(rule.weight_decay);
  return bind<optim::RMSprop, optim::RMSpropParamState>(
      parameters, options, [](auto& state, const Parameter& parameter) {
        state.momentum_buffer(parameter.first_moment).square_avg(parameter.second_moment);
      });
}

OptimizerStep make(const Adagrad& rule, const Parameters& parameters) {
  const auto options = optim::AdagradOptions().eps(rule.epsilon).weight_decay(rule.weight_decay);
  return bind<optim::Adagrad, optim::AdagradParamState>(
      parameters, options, [](auto& state, const Parameter& parameter) { state.sum(parameter.second_moment); });
}

}  // namespace

OptimizerStep make_optimizer(const OptimizerOptions& options, const std::vector<Parameter>& parameters) {
  return std::visit([&](const auto& rule) { return make(rule, parameters); }, options.type);
}

}  // namespace knurl::torch_backend
