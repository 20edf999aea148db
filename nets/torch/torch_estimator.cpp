// The back end for every layer, and the reference for `fused`: autograd and LibTorch's own operations.
#include <ATen/Parallel.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/binary_cross_entropy_with_logits.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/huber_loss.h>
#include <ATen/ops/l1_loss.h>
#include <ATen/ops/mse_loss.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <vector>

#include "core/option.hpp"
#include "nets/backends.hpp"
#include "nets/torch/custom.hpp"
#include "nets/torch/net.hpp"
#include "nets/torch/optimizer.hpp"

namespace knurl::torch_backend {
namespace {

/// Shares the view's memory, which is only read.
Tensor rows_of(ArrayView view, std::size_t rows, at::ScalarType type) {
  const auto count = static_cast<std::int64_t>(rows);
  return at::from_blob(const_cast<void*>(view.data()), {count, static_cast<std::int64_t>(view.size()) / count}, type);
}

Tensor columns_of(const Tensor& rows, std::size_t offset, std::size_t width) {
  const auto count = static_cast<std::int64_t>(width);
  return count == rows.size(1) ? rows : rows.narrow(1, static_cast<std::int64_t>(offset), count);
}

Tensor mean_loss(const Loss& loss, const Tensor& outputs, const Tensor& wanted) {
  const bool weighs = !loss.class_weights.empty();
  const Tensor weights = weighs ? rows_of(loss.class_weights, wanted.size(1), at::kFloat) : Tensor();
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
  const Tensor levels = (at::arange(outputs.size(1), at::kFloat).unsqueeze(1) + 0.5) / outputs.size(1);
  const Tensor weights = (levels - (errors < 0).to(at::kFloat)).abs();
  return (weights * at::huber_loss(errors, errors.new_zeros(errors.sizes()), each, delta)).mean(2).sum(1) / delta;
}

void exchange_one(const Archive& archive, const std::string& name, const Tensor& tensor) {
  archive.array(name, elements_of(tensor), Shape(tensor.sizes().begin(), tensor.sizes().end()));
}

/// The terms that take one step together, and what they train.
struct Group {
  /// Begins the names of its moments.
  std::string prefix;
  std::vector<std::size_t> terms;
  OptimizerOptions optimizer;
  /// The layers whose L1 and L2 it minimises: each belongs to the first group that trains it.
  std::vector<std::size_t> penalised{};
  std::vector<std::string> names{};
  std::vector<Parameter> parameters{};
  OptimizerStep step{};
};

class TorchEstimator final : public Estimator {
 public:
  explicit TorchEstimator(const EstimatorSpec& given) : Estimator(given) {
    at::set_num_threads(static_cast<int>(threads_for(given)));
    for (const LayerPlan& layer : spec().net.layers) {
      Tensors& arrays = arrays_.emplace_back();
      for (const ParameterPlan& array : layer.arrays) {
        arrays.push_back(at::zeros(std::vector<std::int64_t>(array.shape.begin(), array.shape.end()), at::kFloat));
        arrays.back().set_requires_grad(given.optimizer && layer.trains && !array.is_buffer);
      }
    }
    if (given.optimizer) make_groups(*given.optimizer);
  }

  [[nodiscard]] double loss() const override { return loss_.item<double>(); }
  [[nodiscard]] double term_loss(std::size_t term) const override { return term_losses_.at(term).item<double>(); }

  void errors(std::span<float> rows) const override {
    const Tensor means = differences_.abs().mean(1).contiguous();
    std::copy_n(elements_of(means).begin(), std::min(rows.size(), elements_of(means).size()), rows.begin());
  }

  void blend_from(const Estimator& source, double share) override {
    const c10::NoGradGuard no_gradients;
    const auto& theirs = dynamic_cast<const TorchEstimator&>(source).arrays_;
    for (std::size_t layer = 0; layer < arrays_.size(); ++layer) {
      for (std::size_t i = 0; i < arrays_[layer].size(); ++i) {
        const Tensor& from = theirs.at(layer).at(i);
        share == 1 ? arrays_[layer][i].copy_(from) : arrays_[layer][i].lerp_(from, share);
      }
    }
  }

 private:
  void make_groups(const OptimizerOptions& shared) {
    groups_.push_back({"", {}, shared});
    for (std::size_t i = 0; i < spec().terms.size(); ++i) {
      const Term& term = spec().terms[i];
      if (term.stands_alone()) {
        groups_.push_back({term.name + "/", {i}, term.optimizer.value_or(shared)});
      } else {
        groups_.front().terms.push_back(i);
      }
    }
    std::erase_if(groups_, [](const Group& group) { return group.terms.empty(); });

    for (std::size_t index = 0; index < arrays_.size(); ++index) {
      const LayerPlan& layer = spec().net.layers[index];
      bool is_claimed = false;
      for (Group& group : groups_) {
        const std::vector<bool>& allowed = spec().terms[group.terms.front()].layers;
        if (!allowed.empty() && !allowed[index]) continue;
        if (!std::exchange(is_claimed, true)) group.penalised.push_back(index);
        for (std::size_t i = 0; i < layer.arrays.size(); ++i) {
          const Tensor& value = arrays_[index][i];
          if (!value.requires_grad()) continue;
          group.names.push_back(layer.name + "." + layer.arrays[i].name);
          group.parameters.push_back({value, value.new_zeros(value.sizes()), value.new_zeros(value.sizes())});
        }
      }
    }
    for (Group& group : groups_) group.step = make_optimizer(group.optimizer, group.parameters);
  }

  void run_predict(ArrayView inputs, std::size_t rows, std::span<float> outputs) override {
    if (rows == 0) return;
    const c10::NoGradGuard no_gradients;
    const Tensor values = forward(inputs, rows, nullptr).contiguous();
    std::ranges::copy(elements_of(values), outputs.begin());
  }

  void run_fit(ArrayView inputs, std::size_t rows, const Targets& targets, double learning_rate) override {
    Random random = spec().team->own(Random(spec().seed, "dropout")).branch(static_cast<std::uint64_t>(updates()));
    const Tensors losses = compare(forward(inputs, rows, &random), targets);

    // Every group's gradients are taken before any step changes a weight.
    std::vector<Tensors> gradients;
    loss_ = at::zeros({}, at::kFloat);
    for (const Group& group : groups_) {
      const Tensor total = total_of(group, losses);
      loss_ += total.detach();
      Tensors values;
      for (const Parameter& parameter : group.parameters) values.push_back(parameter.value);
      for (const Tensor& value : values) value.mutable_grad().reset();
      if (total.requires_grad()) total.backward({}, &group != &groups_.back(), false, values);
      Tensors& own = gradients.emplace_back();
      for (const Tensor& value : values) own.push_back(value.grad());
    }

    const c10::NoGradGuard no_gradients;
    if (spec().team->size() > 1) average_with_team(gradients, targets.share);
    for (std::size_t index = 0; index < groups_.size(); ++index) {
      const Group& group = groups_[index];
      clip(group.optimizer, gradients[index]);
      for (std::size_t i = 0; i < group.parameters.size(); ++i) {
        group.parameters[i].value.mutable_grad() = gradients[index][i];
      }
      const std::optional<OptimizerOptions>& own = spec().terms[group.terms.front()].optimizer;
      group.step(own ? value_at(own->learning_rate, updates() - 1) : learning_rate, updates());
    }
  }

  /// Batch norm's running statistics too, so that every rank keeps the same net.
  void average_with_team(std::vector<Tensors>& gradients, float share) {
    std::vector<std::span<float>> parts{elements_of(loss_)};
    for (const Tensor& loss : term_losses_) parts.push_back(elements_of(loss));
    for (Tensors& group : gradients) {
      for (Tensor& gradient : group) {
        if (gradient.defined()) parts.push_back(elements_of(gradient = gradient.contiguous()));
      }
    }
    for (std::size_t index = 0; index < arrays_.size(); ++index) {
      const LayerPlan& layer = spec().net.layers[index];
      for (std::size_t i = 0; layer.trains && i < layer.arrays.size(); ++i) {
        if (layer.arrays[i].is_buffer) parts.push_back(elements_of(arrays_[index][i]));
      }
    }
    average(parts, share);
  }

  /// Each term's mean loss.
  Tensors compare(const Tensor& outputs, const Targets& targets) {
    const auto rows = static_cast<std::size_t>(outputs.size(0));
    const Tensor all_wanted = rows_of(targets.values.as<float>(), rows, at::kFloat);
    if (targets.columns.size() > 0) return {compare_columns(outputs, all_wanted, targets)};
    Tensors losses;
    term_losses_.clear();
    std::size_t offset = 0;
    for (const Term& term : spec().terms) {
      const Tensor wanted = columns_of(all_wanted, offset, term.width);
      const Tensor found = columns_of(outputs, term.offset, term.width);
      if (losses.empty()) differences_ = found.detach() - wanted;
      losses.push_back(mean_loss(term.loss, found, wanted));
      term_losses_.push_back(losses.back().detach());
      offset += term.width;
    }
    return losses;
  }

  Tensor compare_columns(const Tensor& outputs, const Tensor& wanted, const Targets& targets) {
    const auto rows = static_cast<std::size_t>(outputs.size(0));
    const std::int64_t width = wanted.size(1);
    const Tensor columns = rows_of(targets.columns.as<std::int32_t>(), rows, at::kInt).to(at::kLong);
    const Tensor found = outputs.gather(1, width == 1 ? columns : columns * width + at::arange(width));
    const Loss& loss = spec().terms.front().loss;
    const bool is_plain = width == 1 && targets.weights.empty();
    Tensor losses = is_plain ? mean_loss(loss, found, wanted) : row_losses(loss, found, wanted);
    differences_ = width == 1 ? found.detach() - wanted : losses.detach().unsqueeze(1);
    if (!targets.weights.empty()) losses = losses * rows_of(targets.weights, rows, at::kFloat).flatten();
    if (!is_plain) losses = losses.mean();
    term_losses_ = {losses.detach()};
    return losses;
  }

  [[nodiscard]] Tensor total_of(const Group& group, const Tensors& losses) const {
    Tensor total;
    for (const std::size_t term : group.terms) {
      const double weight = spec().terms[term].weight;
      const Tensor share = weight == 1 ? losses[term] : losses[term] * weight;
      total = total.defined() ? total + share : share;
    }
    for (const std::size_t index : group.penalised) {
      const auto penalise = [&](const auto& layer) {
        if constexpr (requires { layer.l1; }) {
          if (layer.l1 > 0) total = total + arrays_[index][0].abs().sum() * layer.l1;
          if (layer.l2 > 0) total = total + arrays_[index][0].square().sum() * layer.l2;
        }
      };
      std::visit(penalise, spec().net.layers[index].options);
    }
    return total;
  }

  void exchange(Slot slot, const Archive& archive) override {
    const bool is_moment = slot == Slot::first_moment || slot == Slot::second_moment;
    for (std::size_t index = 0; index < arrays_.size(); ++index) {
      const LayerPlan& layer = spec().net.layers[index];
      for (std::size_t i = 0; i < layer.arrays.size(); ++i) {
        const Tensor& value = arrays_[index][i];
        const std::string name = layer.name + "." + layer.arrays[i].name;
        if (slot == Slot::weights) exchange_one(archive, name, value);
        if (slot == Slot::gradients && value.grad().defined()) exchange_one(archive, name, value.grad().contiguous());
        // As `fused` saves them.
        if (is_moment && !layer.trains) exchange_one(archive, name, value.new_zeros(value.sizes()));
      }
    }
    for (const Group& group : groups_) {
      for (std::size_t i = 0; is_moment && i < group.parameters.size(); ++i) {
        const Parameter& one = group.parameters[i];
        exchange_one(archive, group.prefix + group.names[i],
                     slot == Slot::first_moment ? one.first_moment : one.second_moment);
      }
    }
  }

  [[nodiscard]] Tensor forward(ArrayView inputs, std::size_t rows, Random* random) const {
    const Tensor x = rows_of(inputs, rows, inputs.type() == DType::uint8 ? at::kByte : at::kFloat).to(at::kFloat);
    const NetPlan& net = spec().net;
    std::vector<Tensors> arrays = arrays_;
    for (std::size_t index = 0; index < arrays.size(); ++index) {
      const std::span<const float> noise = noise_of(net.layers[index]);
      if (noise.empty()) continue;
      const Tensor by_input = rows_of(noise.first(net.layers[index].inputs()), 1, at::kFloat);
      const Tensor by_output = rows_of(noise.last(net.layers[index].outputs()), 1, at::kFloat).flatten();
      Tensors& own = arrays[index];
      own = {own[0] + own[2] * (by_output.unsqueeze(1) * by_input), own[1] + own[3] * by_output};
    }
    return run_net(net, arrays, net.input_scale == 1 ? x : x * net.input_scale, random);
  }

  static void clip(const OptimizerOptions& options, Tensors gradients) {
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

  std::vector<Tensors> arrays_;
  std::vector<Group> groups_;
  Tensor loss_;
  Tensors term_losses_;
  Tensor differences_;
};

}  // namespace
}  // namespace knurl::torch_backend

knurl::Estimator* knurl::knurl_make_torch_estimator(const EstimatorSpec& spec) {
  return new torch_backend::TorchEstimator(spec);
}
