// The reference back end: autograd and LibTorch's own operations, with nothing tuned.
#include <ATen/Parallel.h>
#include <ATen/TensorOperators.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/elu.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/huber_loss.h>
#include <ATen/ops/l1_loss.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/mse_loss.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/softplus.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <vector>

#include "knurl/core/option.hpp"
#include "knurl/nets/backends.hpp"
#include "knurl/nets/torch/optimizer.hpp"

namespace knurl::torch_backend {
namespace {

using at::Tensor;

/// Shares the view's memory, which is only read.
Tensor rows_of(ArrayView view, std::size_t rows, at::ScalarType type) {
  const auto count = static_cast<std::int64_t>(rows);
  return at::from_blob(const_cast<void*>(view.data()), {count, static_cast<std::int64_t>(view.size()) / count}, type);
}

std::span<float> elements_of(const Tensor& tensor) {
  return {tensor.data_ptr<float>(), static_cast<std::size_t>(tensor.numel())};
}

Tensor activate(Activation activation, const Tensor& x) {
  switch (activation) {
    case Activation::linear: break;
    case Activation::relu: return x.relu();
    case Activation::leaky_relu: return at::leaky_relu(x, leaky_slope);
    case Activation::elu: return at::elu(x);
    case Activation::gelu: return at::gelu(x);
    case Activation::silu: return at::silu(x);
    case Activation::softplus: return at::softplus(x);
    case Activation::sigmoid: return x.sigmoid();
    case Activation::tanh: return x.tanh();
  }
  return x;
}

Tensor mean_loss(const LossOptions& loss, const Tensor& outputs, const Tensor& wanted) {
  return std::visit(
      Overloaded{[&](const Huber& huber) { return at::huber_loss(outputs, wanted, at::Reduction::Mean, huber.delta); },
                 [&](const MeanSquaredError&) { return at::mse_loss(outputs, wanted); },
                 [&](const MeanAbsoluteError&) { return at::l1_loss(outputs, wanted); }},
      loss);
}

class TorchEstimator final : public Estimator {
 public:
  explicit TorchEstimator(const EstimatorSpec& given) : Estimator(given) {
    at::set_num_threads(static_cast<int>(given.threads));
    for (const LayerPlan& layer : given.net.layers) {
      add_parameter(layer.name + ".weight", layer.weight_shape());
      add_parameter(layer.name + ".bias", {layer.outputs});
    }
    if (given.optimizer) step_ = make_optimizer(*given.optimizer, parameters_);
  }

  [[nodiscard]] double loss() const override { return loss_.item<double>(); }

  void errors(std::span<float> rows) const override {
    const Tensor means = differences_.abs().mean(1).contiguous();
    std::copy_n(elements_of(means).begin(), std::min(rows.size(), elements_of(means).size()), rows.begin());
  }

  void blend_from(const Estimator& source, double share) override {
    const c10::NoGradGuard no_gradients;
    const auto& theirs = dynamic_cast<const TorchEstimator&>(source).parameters_;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const Tensor& ours = parameters_[i].value;
      share == 1 ? ours.copy_(theirs.at(i).value) : ours.lerp_(theirs.at(i).value, share);
    }
  }

 private:
  void run_predict(ArrayView inputs, std::size_t rows, std::span<float> outputs) override {
    if (rows == 0) return;
    const c10::NoGradGuard no_gradients;
    const Tensor values = forward(inputs, rows).contiguous();
    std::ranges::copy(elements_of(values), outputs.begin());
  }

  void run_fit(ArrayView inputs, std::size_t rows, const Targets& targets, double learning_rate) override {
    Tensor outputs = forward(inputs, rows);
    if (targets.columns.size() > 0) {
      outputs = outputs.gather(1, rows_of(targets.columns.as<std::int32_t>(), rows, at::kInt).to(at::kLong));
    }
    const Tensor wanted = rows_of(targets.values.as<float>(), rows, at::kFloat);
    const Tensor loss = with_penalties(mean_loss(spec().loss, outputs, wanted));
    for (const Parameter& parameter : parameters_) parameter.value.mutable_grad().reset();
    loss.backward();

    loss_ = loss.detach();
    differences_ = outputs.detach() - wanted;
    clip(spec().optimizer.value());
    step_(learning_rate, updates());
  }

  void exchange(Slot slot, const Archive& archive) override {
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const Parameter& parameter = parameters_[i];
      const Tensor tensor = slot == Slot::weights        ? parameter.value
                            : slot == Slot::gradients    ? parameter.value.grad().contiguous()
                            : slot == Slot::first_moment ? parameter.first_moment
                                                         : parameter.second_moment;
      archive.array(names_[i], elements_of(tensor), Shape(tensor.sizes().begin(), tensor.sizes().end()));
    }
  }

  void add_parameter(std::string name, const Shape& shape) {
    const bool trains = spec().optimizer.has_value();
    const Tensor zeros = at::zeros(std::vector<std::int64_t>(shape.begin(), shape.end()), at::kFloat);
    parameters_.push_back({zeros, trains ? zeros.clone() : Tensor(), trains ? zeros.clone() : Tensor()});
    zeros.set_requires_grad(trains);
    names_.push_back(std::move(name));
  }

  [[nodiscard]] const Tensor& weight(std::size_t layer) const { return parameters_[2 * layer].value; }
  [[nodiscard]] const Tensor& bias(std::size_t layer) const { return parameters_[2 * layer + 1].value; }

  [[nodiscard]] Tensor forward(ArrayView inputs, std::size_t rows) const {
    Tensor x = rows_of(inputs, rows, inputs.type() == DType::uint8 ? at::kByte : at::kFloat).to(at::kFloat);
    for (std::size_t i = 0; i < spec().net.layers.size(); ++i) {
      const LayerPlan& layer = spec().net.layers[i];
      x = std::visit(Overloaded{[&](const Dense&) { return at::linear(x, weight(i), bias(i)); },
                                [&](const LayerNorm& norm) {
                                  return at::layer_norm(x, bias(i).sizes(), weight(i), bias(i), norm.epsilon);
                                }},
                     layer.options);
      x = activate(layer.activation(), x);
    }
    return x;
  }

  [[nodiscard]] Tensor with_penalties(Tensor loss) const {
    for (std::size_t i = 0; i < spec().net.layers.size(); ++i) {
      const auto* dense = std::get_if<Dense>(&spec().net.layers[i].options);
      if (dense != nullptr && dense->l1 > 0) loss = loss + weight(i).abs().sum() * dense->l1;
      if (dense != nullptr && dense->l2 > 0) loss = loss + weight(i).square().sum() * dense->l2;
    }
    return loss;
  }

  void clip(const OptimizerOptions& options) const {
    std::vector<Tensor> lengths;
    for (const Parameter& parameter : parameters_) {
      if (options.clip_value) parameter.value.grad().clamp_(-*options.clip_value, *options.clip_value);
      if (options.clip_norm) lengths.push_back(parameter.value.grad().norm());
    }
    if (!options.clip_norm) return;
    const Tensor scale = (*options.clip_norm / (at::stack(lengths).norm() + clip_epsilon)).clamp_max(1.0);
    for (const Parameter& parameter : parameters_) parameter.value.grad().mul_(scale);
  }

  std::vector<std::string> names_;
  std::vector<Parameter> parameters_;
  OptimizerStep step_;
  Tensor loss_;
  Tensor differences_;
};

}  // namespace
}  // namespace knurl::torch_backend

knurl::Estimator* knurl::knurl_make_torch_estimator(const EstimatorSpec& spec) {
  return new torch_backend::TorchEstimator(spec);
}
