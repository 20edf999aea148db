// The optimizers, each as a setting of the one update kernel. They follow PyTorch's formulas.
#pragma once

#include <cmath>
#include <cstdint>

#include "knurl/core/device.hpp"
#include "nets/estimator.hpp"
#include "nets/fused/kernels.hpp"

namespace knurl::fused {

struct StepAt {
  double learning_rate;
  /// Counting from 1.
  std::int64_t number;
};

constexpr float narrow(double value) { return static_cast<float>(value); }

KNURL_DEVICE inline Update update_for(const Adam& adam, StepAt step) {
  const auto number = static_cast<double>(step.number);
  return {.rule = Update::Rule::adam,
          .step_size = narrow(step.learning_rate / (1 - std::pow(adam.beta1, number))),
          .coupled_decay = narrow(adam.weight_decay),
          .first_decay = narrow(adam.beta1),
          .first_gain = narrow(1 - adam.beta1),
          .second_decay = narrow(adam.beta2),
          .second_gain = narrow(1 - adam.beta2),
          .root_scale = narrow(1 / std::sqrt(1 - std::pow(adam.beta2, number))),
          .epsilon = narrow(adam.epsilon)};
}

KNURL_DEVICE inline Update update_for(const AdamW& adam, StepAt step) {
  Update update = update_for(Adam{.beta1 = adam.beta1, .beta2 = adam.beta2, .epsilon = adam.epsilon}, step);
  update.shrink = narrow(1 - step.learning_rate * adam.weight_decay);
  return update;
}

KNURL_DEVICE inline Update update_for(const Sgd& sgd, StepAt step) {
  return {.rule = sgd.nesterov ? Update::Rule::nesterov : Update::Rule::sgd,
          .step_size = narrow(step.learning_rate),
          .coupled_decay = narrow(sgd.weight_decay),
          .first_decay = narrow(sgd.momentum)};
}

KNURL_DEVICE inline Update update_for(const RmsProp& rms, StepAt step) {
  return {.rule = Update::Rule::rmsprop,
          .step_size = narrow(step.learning_rate),
          .coupled_decay = narrow(rms.weight_decay),
          .first_decay = narrow(rms.momentum),
          .second_decay = narrow(rms.alpha),
          .second_gain = narrow(1 - rms.alpha),
          .epsilon = narrow(rms.epsilon)};
}

/// RMSprop that never forgets.
KNURL_DEVICE inline Update update_for(const Adagrad& adagrad, StepAt step) {
  return {.rule = Update::Rule::rmsprop,
          .step_size = narrow(step.learning_rate),
          .coupled_decay = narrow(adagrad.weight_decay),
          .epsilon = narrow(adagrad.epsilon)};
}

/// What scales gradients whose squares have this sum down to a length of `limit`, as in PyTorch.
KNURL_DEVICE inline float clip_scale(double limit, double squares) {
  return narrow(std::min(limit / (std::sqrt(squares) + clip_epsilon), 1.0));
}

}  // namespace knurl::fused
