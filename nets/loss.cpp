#include "nets/loss.hpp"

#include <array>

#include "core/option.hpp"

namespace knurl {
namespace {

using Values = std::span<const float>;

double softmax_loss(const Loss& loss, double smoothing, Values outputs, Values targets, std::span<float> gradient) {
  const float largest = std::ranges::max(outputs);
  double sum = 0;
  double weight = loss.class_weights.empty() ? 1 : 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    gradient[i] = std::exp(outputs[i] - largest);
    sum += gradient[i];
    if (!loss.class_weights.empty()) weight += loss.class_weights[i] * targets[i];
  }
  const double log_sum = std::log(sum);
  double value = 0;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const double wanted = targets[i] * (1 - smoothing) + smoothing / static_cast<double>(outputs.size());
    value += wanted * (log_sum - (outputs[i] - largest));
    gradient[i] = static_cast<float>(weight * (gradient[i] / sum - wanted));
  }
  return weight * value;
}

/// `at(i)` is the loss of output `i`.
double mean_of(std::span<float> gradient, const auto& at) {
  double sum = 0;
  for (std::size_t i = 0; i < gradient.size(); ++i) {
    const LossAt one = at(i);
    sum += one.value;
    gradient[i] = one.slope / static_cast<float>(gradient.size());
  }
  return sum / static_cast<double>(gradient.size());
}

double sigmoid_loss(const Loss& loss, Values outputs, Values targets, std::span<float> gradient) {
  return mean_of(gradient, [&](std::size_t i) {
    const Values weights = loss.class_weights;
    const float weight = weights.empty() ? 1 : std::lerp(weights[2 * i], weights[2 * i + 1], targets[i]);
    const float small = std::exp(-std::abs(outputs[i]));
    const float probability = (outputs[i] >= 0 ? 1 : small) / (1 + small);
    const float value = std::max(outputs[i], 0.0F) - outputs[i] * targets[i] + std::log1p(small);
    return LossAt{weight * value, weight * (probability - targets[i])};
  });
}

double quantile_loss(const Huber& huber, Values outputs, Values targets, std::span<float> gradient) {
  // Several outputs at once, each with its own sum, so that the compiler can use vectors.
  constexpr std::size_t lanes = 16;
  const auto kappa = static_cast<float>(huber.delta);
  const auto count = static_cast<float>(outputs.size());
  const float divisor = static_cast<float>(targets.size()) * kappa;
  double total = 0;
  for (std::size_t first = 0; first < outputs.size(); first += lanes) {
    const std::size_t used = std::min(lanes, outputs.size() - first);
    std::array<float, lanes> own{};
    std::array<float, lanes> levels{};
    std::array<float, lanes> values{};
    std::array<float, lanes> slopes{};
    for (std::size_t i = 0; i < used; ++i) {
      own[i] = outputs[first + i];
      levels[i] = (static_cast<float>(first + i) + 0.5F) / count;
    }
    for (const float target : targets) {
#pragma GCC unroll 1
      for (std::size_t i = 0; i < lanes; ++i) {
        const float error = own[i] - target;
        const float size = std::abs(error) < kappa ? std::abs(error) : kappa;
        const float slope = std::copysign(size, error);
        const float weighted = slope * (0.5F + std::copysign(1.0F, error) * (0.5F - levels[i]));
        values[i] += weighted * (error - slope / 2);
        slopes[i] += weighted;
      }
    }
    for (std::size_t i = 0; i < used; ++i) {
      total += values[i];
      gradient[first + i] = slopes[i] / divisor;
    }
  }
  return total / divisor;
}

}  // namespace

double Loss::operator()(Values outputs, Values targets, std::span<float> gradient) const {
  if (is_quantile) return quantile_loss(std::get<Huber>(options), outputs, targets, gradient);
  return std::visit(
      Overloaded{[&](const SoftmaxCrossEntropy& softmax) {
                   return softmax_loss(*this, softmax.label_smoothing, outputs, targets, gradient);
                 },
                 [&](const SigmoidCrossEntropy&) { return sigmoid_loss(*this, outputs, targets, gradient); },
                 [](const AutomaticLoss&) -> double { throw Error("no loss has been chosen"); },
                 [&](const CustomLoss&) {
                   std::ranges::fill(gradient, 0.0F);
                   return code(outputs, targets, gradient);
                 },
                 [&](const auto& kind) {
                   return mean_of(gradient, [&](std::size_t i) { return loss_at(kind, outputs[i] - targets[i]); });
                 }},
      options);
}

}  // namespace knurl
