// The back end for every layer, and the reference for `fused`: autograd and LibTorch's own operations.
#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <vector>

#include "nets/backends.hpp"
#include "nets/torch/groups.hpp"
#include "nets/torch/losses.hpp"
#include "nets/torch/net.hpp"

namespace knurl::torch_backend {
namespace {

c10::Device device_for(const EstimatorSpec& spec) {
  if (spec.gpu == nullptr) return at::kCPU;
  // cuDNN would use TF32 unasked, and might choose kernels whose sums differ from run to run.
  at::globalContext().setAllowTF32CuDNN(spec.precision != Precision::float32);
  at::globalContext().setAllowTF32CuBLAS(spec.precision != Precision::float32);
  at::globalContext().setDeterministicCuDNN(true);
  return {spec.gpu->torch_name()};
}

Matrix matrix_of(const Tensor& rows) {
  const auto columns = static_cast<std::size_t>(rows.size(1));
  return {rows.data_ptr<float>(), static_cast<std::size_t>(rows.size(0)), columns, columns};
}

void exchange_one(const Archive& archive, const std::string& name, const Tensor& tensor) {
  const Tensor host = tensor.detach().cpu();
  archive.array(name, elements_of(host), Shape(tensor.sizes().begin(), tensor.sizes().end()));
  if (archive.restoring() && !tensor.is_cpu()) tensor.detach().copy_(host);
}

class TorchEstimator final : public Estimator {
 public:
  explicit TorchEstimator(const EstimatorSpec& given) : Estimator(given) {
    at::set_num_threads(static_cast<int>(threads_for(given)));
    for (const LayerPlan& layer : spec().net.layers) {
      Tensors& arrays = arrays_.emplace_back();
      for (const ParameterPlan& array : layer.arrays) {
        arrays.push_back(at::zeros(std::vector<std::int64_t>(array.shape.begin(), array.shape.end()), floats_));
        arrays.back().set_requires_grad(given.optimizer && layer.trains && !array.is_buffer);
      }
    }
    if (given.optimizer) groups_ = make_groups(spec(), arrays_);
  }

  Matrix backward(Wanted wanted) override {
    const Tensor loss = (outputs_ * moved_to(device_, gradient_)).sum();
    if (wanted == Wanted::weights) {
      find_gradients(groups_.front(), loss);
      return {};
    }
    loss.backward({}, false, false, Tensors{inputs_});
    gradient_ = inputs_.grad().cpu().contiguous();
    return matrix_of(gradient_);
  }

  [[nodiscard]] double loss() const override { return loss_.item<double>(); }
  [[nodiscard]] double term_loss(std::size_t term) const override { return losses_.means.at(term).item<double>(); }

  void note_losses() override {
    noted_.push_back(loss_.clone());
    noted_.insert(noted_.end(), losses_.means.begin(), losses_.means.end());
  }

  void take_losses(std::vector<double>& losses) override {
    losses.clear();
    if (noted_.empty()) return;
    const Tensor all = at::stack(std::exchange(noted_, {})).cpu();
    losses.assign(elements_of(all).begin(), elements_of(all).end());
  }

  void hold(ArrayView inputs, ArrayView targets, std::size_t rows) override {
    held_inputs_ = rows_of(inputs, rows, at::kFloat).to(device_);
    held_targets_ = rows_of(targets, rows, at::kFloat).to(device_);
  }

  void errors(std::span<float> rows) const override {
    const Tensor means = losses_.differences.abs().mean(1).cpu().contiguous();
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
  void run_predict(ArrayView inputs, std::size_t rows, std::span<float> outputs, Random* dropout,
                   std::span<float> states) override {
    if (rows == 0) return;
    const c10::NoGradGuard no_gradients;
    const Tensor values = run_layers(floats_of(inputs, rows), dropout, {.states = states}).cpu().contiguous();
    std::ranges::copy(elements_of(values), outputs.begin());
  }

  Forward run_forward(ArrayView inputs, std::size_t rows, Random& dropout, const Sequences& sequences) override {
    inputs_ = floats_of(inputs, rows).clone().set_requires_grad(true);
    outputs_ = run_layers(inputs_, &dropout, sequences).contiguous();
    shown_ = outputs_.detach().cpu();
    gradient_ = shown_.new_zeros(shown_.sizes());
    return {matrix_of(shown_), matrix_of(gradient_)};
  }

  void run_fit(ArrayView inputs, std::size_t rows, const Targets& targets, Random& dropout) override {
    const Tensor held = targets.held.empty() ? Tensor() : rows_on(device_, targets.held, rows, at::kLong).flatten();
    const Tensor x = held.defined() ? held_inputs_.index_select(0, held) : floats_of(inputs, rows);
    const Tensor wanted = held.defined() ? held_targets_.index_select(0, held)
                                         : rows_on(device_, targets.values.as<float>(), rows, at::kFloat);
    const Tensors losses = losses_.compare(run_layers(x, &dropout), wanted, targets);
    loss_ = at::zeros({}, floats_);
    for (Group& group : groups_) {
      Tensor total;
      for (const std::size_t term : group.terms) {
        const double weight = spec().terms[term].weight;
        const Tensor share = weight == 1 ? losses[term] : losses[term] * weight;
        total = total.defined() ? total + share : share;
      }
      find_gradients(group, total);
    }
  }

  void find_gradients(Group& group, const Tensor& loss) {
    const Tensor total = with_penalties(loss, group, spec().net, arrays_);
    loss_ += total.detach();
    Tensors values;
    for (const Parameter& parameter : group.parameters) values.push_back(parameter.value);
    for (const Tensor& value : values) value.mutable_grad().reset();
    if (total.requires_grad()) total.backward({}, &group != &groups_.back(), false, values);
    group.gradients.clear();
    for (const Tensor& value : values) group.gradients.push_back(value.grad());
  }

  void run_step(double learning_rate, float share) override {
    const c10::NoGradGuard no_gradients;
    if (spec().team->size() > 1) average_with_team(share);
    for (const Group& group : groups_) take_step(group, learning_rate, updates());
  }

  /// Batch norm's running statistics too, so that every rank keeps the same net.
  void average_with_team(float share) {
    Tensors parts{loss_};
    parts.insert(parts.end(), losses_.means.begin(), losses_.means.end());
    for (Group& group : groups_) {
      for (Tensor& gradient : group.gradients) {
        if (gradient.defined()) parts.push_back(gradient = gradient.contiguous());
      }
    }
    for (std::size_t index = 0; index < arrays_.size(); ++index) {
      const LayerPlan& layer = spec().net.layers[index];
      for (std::size_t i = 0; layer.trains && i < layer.arrays.size(); ++i) {
        if (layer.arrays[i].is_buffer) parts.push_back(arrays_[index][i]);
      }
    }
    Tensors on_host;
    std::vector<std::span<float>> numbers;
    for (const Tensor& part : parts) numbers.push_back(elements_of(on_host.emplace_back(part.cpu())));
    average(numbers, share);
    for (std::size_t i = 0; !device_.is_cpu() && i < parts.size(); ++i) {
      parts[i].copy_(moved_to(device_, on_host[i]), true);
    }
  }

  void exchange(Slot slot, const Archive& archive) override {
    const bool is_moment = slot == Slot::first_moment || slot == Slot::second_moment;
    for (std::size_t index = 0; index < arrays_.size(); ++index) {
      const LayerPlan& layer = spec().net.layers[index];
      for (std::size_t i = 0; i < layer.arrays.size(); ++i) {
        const Tensor& value = arrays_[index][i];
        const std::string name = layer.name + "." + layer.arrays[i].name;
        if (slot == Slot::weights) exchange_one(archive, name, value);
        if (slot == Slot::gradients && value.requires_grad()) {
          // Autograd gives none to a layer that nothing reads.
          const Tensor& gradient = value.grad();
          exchange_one(archive, name, gradient.defined() ? gradient.contiguous() : value.new_zeros(value.sizes()));
        }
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

  /// Bytes travel as bytes.
  [[nodiscard]] Tensor floats_of(ArrayView inputs, std::size_t rows) const {
    return rows_on(device_, inputs, rows, inputs.type() == DType::uint8 ? at::kByte : at::kFloat).to(at::kFloat);
  }

  [[nodiscard]] Tensor run_layers(const Tensor& x, Random* random, const Sequences& sequences = {}) const {
    const NetPlan& net = spec().net;
    std::vector<Tensors> arrays = arrays_;
    for (std::size_t index = 0; index < arrays.size(); ++index) {
      const std::span<const float> noise = noise_of(net.layers[index]);
      if (noise.empty()) continue;
      const Tensor by_input = rows_on(device_, noise.first(net.layers[index].inputs()), 1, at::kFloat);
      const Tensor by_output = rows_on(device_, noise.last(net.layers[index].outputs()), 1, at::kFloat).flatten();
      Tensors& own = arrays[index];
      own = {own[0] + own[2] * (by_output.unsqueeze(1) * by_input), own[1] + own[3] * by_output};
    }
    return run_net(spec(), arrays, net.input_scale == 1 ? x : x * net.input_scale, random, sequences);
  }

  c10::Device device_ = device_for(spec());
  at::TensorOptions floats_ = at::TensorOptions(at::kFloat).device(device_);
  std::vector<Tensors> arrays_;
  std::vector<Group> groups_;
  Losses losses_{spec().terms};
  Tensor loss_ = at::zeros({}, floats_);
  Tensors noted_;
  Tensor held_inputs_;
  Tensor held_targets_;
  // Of the last `forward`.
  Tensor inputs_;
  Tensor outputs_;
  // These two are on the host, where an agent works out its loss.
  Tensor shown_;
  Tensor gradient_;
};

}  // namespace
}  // namespace knurl::torch_backend

knurl::Estimator* knurl::knurl_make_torch_estimator(const EstimatorSpec& spec) {
  return new torch_backend::TorchEstimator(spec);
}
