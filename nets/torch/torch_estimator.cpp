// The back end for every layer, and the reference for `fused`: autograd and LibTorch's own operations.
#include <ATen/Context.h>
#include <ATen/Parallel.h>
#include <ATen/TensorOperators.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>
#include <c10/core/AutogradState.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <vector>

#include "nets/backends.hpp"
#include "nets/torch/groups.hpp"
#include "nets/torch/losses.hpp"
#include "nets/torch/net.hpp"
#include "nets/torch/passes.hpp"

namespace knurl::torch_backend {
namespace {

c10::Device device_for(const EstimatorSpec& spec) {
  if (spec.gpu == nullptr) return at::kCPU;
  // cuDNN would use TF32 unasked, and might choose kernels whose sums differ from run to run.
  at::globalContext().setAllowTF32CuDNN(spec.precision != Precision::float32);
  at::globalContext().setAllowTF32CuBLAS(spec.precision != Precision::float32);
  at::globalContext().setDeterministicCuDNN(true);
  // Handing each backward pass to another thread takes longer than a small one does.
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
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
      loss_ = find_gradients(groups_.front(), loss);
      return {};
    }
    loss.backward({}, false, false, Tensors{inputs_});
    gradient_ = inputs_.grad().cpu().contiguous();
    return matrix_of(gradient_);
  }

  [[nodiscard]] double loss() const override { return loss_.item<double>(); }
  [[nodiscard]] double term_loss(std::size_t term) const override { return term_losses_.at(term).item<double>(); }

  void note_losses() override { noted_.push_back(at::stack(all_losses())); }

  void take_losses(std::vector<double>& losses) override {
    losses.clear();
    if (noted_.empty()) return;
    const Tensor all = at::cat(std::exchange(noted_, {})).cpu();
    losses.assign(elements_of(all).begin(), elements_of(all).end());
  }

  void hold(ArrayView inputs, ArrayView targets, std::size_t rows) override {
    held_inputs_ = rows_of(inputs, rows, at::kFloat).to(device_);
    held_targets_ = rows_of(targets, rows, at::kFloat).to(device_);
  }

  void errors(std::span<float> rows) const override {
    const Tensor means = differences_.abs().mean(1).cpu().contiguous();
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
    Tensors given = draw(rows, dropout);
    given.push_back(inputs_of(inputs, rows));
    const auto pass = [&](const Tensors& moved) {
      return Tensors{run_net(spec(), arrays_, moved.back(), moved, {.states = states})};
    };
    const Tensor values = predictions_.run(rows, given, {}, pass).front().cpu().contiguous();
    std::ranges::copy(elements_of(values), outputs.begin());
  }

  Forward run_forward(ArrayView inputs, std::size_t rows, Random& dropout, const Sequences& sequences) override {
    inputs_ = moved_to(device_, inputs_of(inputs, rows)).to(at::kFloat, false, true).set_requires_grad(true);
    outputs_ = run_net(spec(), arrays_, inputs_, moved_to(device_, draw(rows, &dropout)), sequences).contiguous();
    shown_ = outputs_.detach().cpu();
    gradient_ = shown_.new_zeros(shown_.sizes());
    return {matrix_of(shown_), matrix_of(gradient_)};
  }

  void run_fit(ArrayView inputs, std::size_t rows, const Targets& targets, Random& dropout) override {
    // Its history would tie the weights' gradients to a stream that is not captured.
    outputs_.reset();
    const auto any = [&](ArrayView view, at::ScalarType type) {
      return view.size() > 0 ? rows_of(view, rows, type) : Tensor();
    };
    Tensors given = draw(rows, &dropout);
    given.insert(given.end(),
                 {targets.held.empty() ? inputs_of(inputs, rows) : rows_of(targets.held, rows, at::kLong),
                  any(targets.values, at::kFloat), any(targets.columns, at::kInt), any(targets.weights, at::kFloat)});
    const Tensors results =
        fits_.run(rows, given, loss_weights(), [&](const Tensors& moved) { return fit_pass(moved); });
    auto next = results.begin();
    loss_ = *next++;
    differences_ = *next++;
    term_losses_.assign(next, next + (targets.columns.size() > 0 ? 1 : std::ssize(spec().terms)));
    next += std::ssize(term_losses_);
    for (Group& group : groups_) {
      for (Tensor& gradient : group.gradients) gradient = *next++;
    }
  }

  /// Returns the loss, the differences, each term's loss and each group's gradients.
  Tensors fit_pass(const Tensors& given) {
    const Tensor* batch = &given[arrays_.size()];
    const bool is_held = batch[0].scalar_type() == at::kLong;
    const auto held = [&](const Tensor& all) { return all.index_select(0, batch[0].flatten()); };
    Tensors losses = losses_.compare(run_net(spec(), arrays_, is_held ? held(held_inputs_) : batch[0], given),
                                     {is_held ? held(held_targets_) : batch[1], batch[2], batch[3]});
    Tensors results{Tensor(), losses.back()};
    losses.pop_back();
    for (const Tensor& loss : losses) results.push_back(loss.detach());
    for (Group& group : groups_) {
      Tensor total;
      for (const std::size_t term : group.terms) {
        const double weight = spec().terms[term].weight;
        const Tensor share = weight == 1 ? losses[term] : losses[term] * weight;
        total = total.defined() ? total + share : share;
      }
      total = find_gradients(group, total);
      results[0] = results[0].defined() ? results[0] + total : total.clone();
      results.insert(results.end(), group.gradients.begin(), group.gradients.end());
    }
    return results;
  }

  /// The knobs that are part of a pass.
  [[nodiscard]] std::vector<double> loss_weights() const {
    std::vector<double> weights;
    for (const Term& term : spec().terms) weights.push_back(term.weight);
    for (const LayerPlan& layer : spec().net.layers) {
      const auto add = [&](const auto& kind) {
        if constexpr (requires { kind.l1; }) weights.insert(weights.end(), {kind.l1, kind.l2});
      };
      std::visit(add, layer.options);
    }
    return weights;
  }

  [[nodiscard]] Tensors all_losses() const {
    Tensors all{loss_};
    all.insert(all.end(), term_losses_.begin(), term_losses_.end());
    return all;
  }

  /// Returns the loss with its penalties.
  Tensor find_gradients(Group& group, const Tensor& loss) {
    const Tensor total = with_penalties(loss, group, spec().net, arrays_);
    Tensors values;
    for (const Parameter& parameter : group.parameters) values.push_back(parameter.value);
    for (const Tensor& value : values) value.mutable_grad().reset();
    if (total.requires_grad()) total.backward({}, &group != &groups_.back(), false, values);
    group.gradients.clear();
    for (const Tensor& value : values) group.gradients.push_back(value.grad());
    return total.detach();
  }

  void run_step(double learning_rate, float share) override {
    const c10::NoGradGuard no_gradients;
    if (spec().team->size() > 1) average_with_team(share);
    for (const Group& group : groups_) take_step(group, learning_rate, updates());
  }

  /// Batch norm's running statistics too, so that every rank keeps the same net.
  void average_with_team(float share) {
    Tensors parts = all_losses();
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
  [[nodiscard]] static Tensor inputs_of(ArrayView inputs, std::size_t rows) {
    return rows_of(inputs, rows, inputs.type() == DType::uint8 ? at::kByte : at::kFloat);
  }

  /// As `Drawn`, on the host. Dropout drops only if there is a `random`.
  [[nodiscard]] Tensors draw(std::size_t rows, Random* random) const {
    Tensors drawn;
    for (const LayerPlan& layer : spec().net.layers) {
      Tensor& own = drawn.emplace_back();
      if (const std::span<const float> noise = noise_of(layer); !noise.empty()) own = rows_of(noise, 1, at::kFloat);
      const auto* dropout = std::get_if<Dropout>(&layer.options);
      if (dropout == nullptr || random == nullptr || dropout->rate == 0) continue;
      own = at::empty(static_cast<std::int64_t>(rows * layer.outputs()), at::kFloat);
      draw_dropout(dropout->rate, *random, elements_of(own));
    }
    return drawn;
  }

  c10::Device device_ = device_for(spec());
  at::TensorOptions floats_ = at::TensorOptions(at::kFloat).device(device_);
  std::vector<Tensors> arrays_;
  std::vector<Group> groups_;
  Losses losses_{spec().terms, device_};
  Passes predictions_{spec(), device_, false};
  Passes fits_{spec(), device_, true};
  // Of the last `fit`.
  Tensor loss_ = at::zeros({}, floats_);
  Tensors term_losses_;
  Tensor differences_;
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
