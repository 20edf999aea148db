#include "nets/torch/losses.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/huber_loss.h>
#include <ATen/ops/l1_loss.h>
#include <ATen/ops/mse_loss.h>

#include "core/option.hpp"
#include "nets/torch/custom.hpp"

namespace knurl::torch_backend {
namespace {

Tensor columns_of(const Tensor& rows, std::size_t offset, std::size_t width) {
  const auto count = static_cast<std::int64_t>(width);
  return count == rows.size(1) ? rows : rows.narrow(1, static_cast<std::int64_t>(offset), count);
}

Tensor mean_loss(const Loss& loss, const Tensor& class_weights, const Tensor& outputs, const Tensor& wanted) {
  const bool weighs = class_weights.defined();
  const Tensor weights = weighs ? class_weights.view({wanted.size(1), -1}) : Tensor();
  return std::visit(
      Overloaded{[&](const Huber& huber) { return at::huber_loss(outputs, wanted, at::Reduction::Mean, huber.delta); },
                 [&](const MeanSquaredError&) { return at::mse_loss(outputs, wanted); },
                 [&](const MeanAbsoluteError&) { return at::l1_loss(outputs, wanted); },
                 [&](const SoftmaxCrossEntropy& softmax) {
                   const Tensor rows =
                       at::cross_entropy_loss(outputs, wanted, {}, at::Reduction::None, -100, softmax.label_smoothing);
                   return (weighs ? rows * wanted.matmul(weights).flatten() : rows).mean();
                 },
                 [&](const SigmoidCrossEntropy&) {
                   const Tensor each = weighs ? weights.select(1, 0).lerp(weights.select(1, 1), wanted) : Tensor();
                   return at::binary_cross_entropy_with_logits(outputs, wanted, each);
                 },
                 [&](const auto&) { return custom_loss(loss, outputs, wanted); }},
      loss.options);
}

/// Each row's, for a chosen column.
Tensor row_losses(const Loss& loss, const Tensor& outputs, const Tensor& wanted) {
  constexpr auto each = at::Reduction::None;
  if (std::holds_alternative<SoftmaxCrossEntropy>(loss.options)) {
    return at::cross_entropy_loss(outputs, wanted, {}, each);
  }
  if (std::holds_alternative<MeanSquaredError>(loss.options)) return at::mse_loss(outputs, wanted, each).mean(1);
  if (std::holds_alternative<MeanAbsoluteError>(loss.options)) return at::l1_loss(outputs, wanted, each).mean(1);
  const double delta = std::get<Huber>(loss.options).delta;
  if (!loss.is_quantile) return at::huber_loss(outputs, wanted, each, delta).mean(1);
  const Tensor errors = wanted.unsqueeze(1) - outputs.unsqueeze(2);
  const Tensor levels = (at::arange(outputs.size(1), outputs.options()).unsqueeze(1) + 0.5) / outputs.size(1);
  const Tensor weights = (levels - (errors < 0).to(at::kFloat)).abs();
  return (weights * at::huber_loss(errors, errors.new_zeros(errors.sizes()), each, delta)).mean(2).sum(1) / delta;
}

}  // namespace

Losses::Losses(std::span<const Term> terms, c10::Device device) : terms_(terms) {
  for (const Term& term : terms) {
    const std::vector<float>& weights = term.loss.class_weights;
    class_weights_.push_back(weights.empty() ? Tensor() : rows_on(device, weights, 1, at::kFloat));
  }
}

Tensors Losses::compare(const Tensor& outputs, const TargetTensors& targets) const {
  if (targets.columns.defined()) return compare_columns(outputs, targets);
  Tensors losses;
  Tensor differences;
  std::size_t offset = 0;
  for (const Term& term : terms_) {
    const Tensor wanted = columns_of(targets.values, offset, term.width);
    const Tensor found = columns_of(outputs, term.offset, term.width);
    if (losses.empty()) differences = found.detach() - wanted;
    losses.push_back(mean_loss(term.loss, class_weights_[losses.size()], found, wanted));
    offset += term.width;
  }
  losses.push_back(differences);
  return losses;
}

Tensors Losses::compare_columns(const Tensor& outputs, const TargetTensors& targets) const {
  const Tensor& wanted = targets.values;
  const std::int64_t width = wanted.size(1);
  const Tensor columns = targets.columns.to(at::kLong);
  const Tensor found = outputs.gather(1, width == 1 ? columns : columns * width + at::arange(width, columns.options()));
  const Loss& loss = terms_.front().loss;
  const bool is_plain = width == 1 && !targets.weights.defined();
  Tensor losses = is_plain ? mean_loss(loss, class_weights_.front(), found, wanted) : row_losses(loss, found, wanted);
  const Tensor differences = width == 1 ? found.detach() - wanted : losses.detach().unsqueeze(1);
  if (targets.weights.defined()) losses = losses * targets.weights.flatten();
  return {is_plain ? losses : losses.mean(), differences};
}

}  // namespace knurl::torch_backend
