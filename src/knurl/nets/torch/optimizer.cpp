#include "knurl/nets/torch/optimizer.hpp"

#include <torch/optim/adagrad.h>
#include <torch/optim/adam.h>
#include <torch/optim/adamw.h>
#include <torch/optim/rmsprop.h>
#include <torch/optim/sgd.h>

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

template <class Optimizer, class State, class Options>
OptimizerStep bind_adam(const auto& rule, const Parameters& parameters) {
  const auto options = Options().betas({rule.beta1, rule.beta2}).eps(rule.epsilon).weight_decay(rule.weight_decay);
  return bind<Optimizer, State>(parameters, options, [](State& state, const Parameter& parameter) {
    state.exp_avg(parameter.first_moment).exp_avg_sq(parameter.second_moment);
  });
}

OptimizerStep make(const Adam& rule, const Parameters& parameters) {
  return bind_adam<optim::Adam, optim::AdamParamState, optim::AdamOptions>(rule, parameters);
}

OptimizerStep make(const AdamW& rule, const Parameters& parameters) {
  return bind_adam<optim::AdamW, optim::AdamWParamState, optim::AdamWOptions>(rule, parameters);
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
