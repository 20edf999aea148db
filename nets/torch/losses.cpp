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

Tensor mean_loss(const Loss& loss, const Tensor& outputs, const Tensor& wanted) {
  const bool weighs = !loss.class_weights.empty();
  const Tensor weights = weighs ? rows_on(outputs.device(), loss.class_weights, wanted.size(1), at::kFloat) : Tensor();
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

Tensors Losses::compare(const Tensor& outputs, const Tensor& all_wanted, const Targets& targets) {
  if (targets.columns.size() > 0) return {compare_columns(outputs, all_wanted, targets)};
  Tensors losses;
  means.clear();
  std::size_t offset = 0;
  for (const Term& term : terms_) {
    const Tensor wanted = columns_of(all_wanted, offset, term.width);
    const Tensor found = columns_of(outputs, term.offset, term.width);
    if (losses.empty()) differences = found.detach() - wanted;
    losses.push_back(mean_loss(term.loss, found, wanted));
    means.push_back(losses.back().detach());
    offset += term.width;
  }
  return losses;
}

Tensor Losses::compare_columns(const Tensor& outputs, const Tensor& wanted, const Targets& targets) {
  const auto rows = static_cast<std::size_t>(outputs.size(0));
  const std::int64_t width = wanted.size(1);
  const Tensor columns = rows_on(outputs.device(), targets.columns.as<std::int32_t>(), rows, at::kInt).to(at::kLong);
  const Tensor found = outputs.gather(1, width == 1 ? columns : columns * width + at::arange(width, columns.options()));
  const Loss& loss = terms_.front().loss;
  const bool is_plain = width == 1 && targets.weights.empty();
  Tensor losses = is_plain ? mean_loss(loss, found, wanted) : row_losses(loss, found, wanted);
  differences = width == 1 ? found.detach() - wanted : losses.detach().unsqueeze(1);
  if (!targets.weights.empty()) {
    losses = losses * rows_on(outputs.device(), targets.weights, rows, at::kFloat).flatten();
  }
  if (!is_plain) losses = losses.mean();
  means = {losses.detach()};
  return losses;
}

}  // namespace knurl::torch_backend
