#include "nets/fused/fused_estimator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "nets/backends.hpp"
#include "nets/describe.hpp"
#include "nets/fused/graph.hpp"
#include "nets/fused/optimizer.hpp"
#include "nets/window.hpp"

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace knurl::fused {
namespace {

/// The moments of dead units decay into denormals, which can cost an x86 core a hundred cycles each. This treats them
/// as 0, and puts the caller's mode back.
class FlushDenormals {
#ifdef __SSE__
 public:
  FlushDenormals() { change_to(saved_ | flush_inputs_and_results); }
  ~FlushDenormals() { change_to(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  void change_to(unsigned mode) const {
    if ((saved_ & flush_inputs_and_results) != flush_inputs_and_results) _mm_setcsr(mode);
  }

  static constexpr unsigned flush_inputs_and_results = 0x8040;
  unsigned saved_ = _mm_getcsr();
#endif
};

class FusedEstimator final : public Estimator {
 public:
  FusedEstimator(const EstimatorSpec& given, const Kernels& kernels)
      : Estimator(given),
        engine_{kernels, threads_for(given), given.precision == Precision::bf16},
        graph_(spec(), engine_),
        losses_(spec().terms, given.column_width, given.batch_size, given.net.outputs()) {
    for (const Graph::Node& node : graph_.nodes) layers_.push_back(node.layer.get());
  }

  Matrix backward(Wanted wanted) override {
    [[maybe_unused]] const FlushDenormals mode;
    const Matrix in_gradient = graph_.backward(rows_, wanted);
    if (wanted == Wanted::weights) add_penalties();
    for (float& slope : in_gradient.with_padding()) slope *= narrow(spec().net.input_scale);
    return in_gradient;
  }

  [[nodiscard]] double loss() const override { return loss_; }
  [[nodiscard]] double term_loss(std::size_t term) const override { return losses_.term_losses.at(term); }

  void errors(std::span<float> rows) const override {
    std::copy_n(losses_.errors.begin(), std::min(rows.size(), losses_.errors.size()), rows.begin());
  }

  [[nodiscard]] bool gains_beside_another() const override {
    constexpr std::size_t least_products = 3'000'000;
    constexpr std::size_t most_products = 64'000'000;
    const std::size_t products = spec().net.parameters() * spec().batch_size;
    // With more threads, a large net gains more by sharing out each of its layers.
    return spec().team->size() == 1 && engine_.threads > 1 && products >= least_products &&
           (engine_.threads < 4 || products < most_products);
  }

  void blend_from(const Estimator& source, double share) override {
    const auto& theirs = dynamic_cast<const FusedEstimator&>(source).layers_;
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      const std::span<float> from = theirs.at(i)->parameters(Slot::weights).with_padding();
      const std::span<float> to = layers_[i]->parameters(Slot::weights).with_padding();
      if (share == 1) {
        std::ranges::copy(from, to.begin());
      } else {
        engine_.kernels.blend(to, from.data(), narrow(share));
      }
    }
  }

 private:
  void run_predict(ArrayView inputs, std::size_t rows, std::span<float> outputs, Random* dropout,
                   std::span<float> states) override {
    float* next = outputs.data();
    for (std::size_t first = 0; first < rows; first += spec().batch_size) {
      const std::size_t count = std::min(spec().batch_size, rows - first);
      const std::size_t width = states.size() / rows;
      run_layers(inputs, first, count, {false, dropout, {.states = states.subspan(first * width, count * width)}});
      for (std::size_t row = 0; row < count; ++row) {
        for (const std::size_t layer : spec().net.output_layers) {
          const auto [out, group] = graph_.outputs_of(layer, count);
          for (std::size_t i = 0; i < group; ++i) next = std::copy_n(out.row(row * group + i), out.columns, next);
        }
      }
    }
  }

  Forward run_forward(ArrayView inputs, std::size_t rows, Random& dropout, const Sequences& sequences) override {
    [[maybe_unused]] const FlushDenormals mode;
    rows_ = rows;
    const Forward pass{run_layers(inputs, 0, rows, {true, &dropout, sequences}), layers_.back()->out_gradient(rows)};
    std::ranges::fill(pass.gradient.with_padding(), 0.0F);
    return pass;
  }

  void run_fit(ArrayView inputs, std::size_t rows, const Targets& targets, Random& dropout) override {
    [[maybe_unused]] const FlushDenormals mode;
    const Forward pass = run_forward(inputs, rows, dropout, {});
    loss_ = losses_.compare(pass.outputs, targets, pass.gradient);
    backward(Wanted::weights);
  }

  void add_penalties() {
    for (const Graph::Node& node : graph_.nodes) {
      const auto add = [&](const auto& kind) {
        if constexpr (requires { kind.l1; }) {
          if (kind.l1 == 0 && kind.l2 == 0) return;
          loss_ += engine_.kernels.penalize(node.layer->weights(Slot::weights).with_padding(), narrow(kind.l1),
                                            narrow(kind.l2), node.layer->weights(Slot::gradients).data);
        }
      };
      if (node.plan != nullptr) std::visit(add, node.plan->options);
    }
  }

  /// Batch norm's statistics too, so that every rank keeps the same net.
  void average_with_team(float share) {
    std::vector<float> losses(losses_.term_losses.begin(), losses_.term_losses.end());
    losses.push_back(narrow(loss_));
    std::vector<std::span<float>> parts{losses};
    for (const auto& layer : layers_) {
      if (!layer->plan.trains) continue;
      parts.insert(parts.end(), {layer->trained(Slot::gradients).with_padding(), layer->statistics().with_padding()});
    }
    average(parts, share);
    std::copy_n(losses.begin(), losses_.term_losses.size(), losses_.term_losses.begin());
    loss_ = losses.back();
  }

  void exchange(Slot slot, const Archive& archive) override {
    for (const auto& layer : layers_) {
      if (slot != Slot::gradients || layer->plan.trains) layer->exchange(slot, archive.part(layer->plan.name));
    }
  }

  Matrix run_layers(ArrayView inputs, std::size_t first, std::size_t rows, Pass pass) {
    Matrix values = graph_.input(rows);
    const float scale = narrow(spec().net.input_scale);
    if (inputs.type() == DType::float32) {
      const float* next = &inputs.as<float>()[first * values.columns];
      for (std::size_t row = 0; row < rows; ++row, next += values.columns) {
        for (std::size_t i = 0; i < values.columns; ++i) values.row(row)[i] = next[i] * scale;
      }
    } else if (graph_.takes_bytes()) {
      pass.bytes = inputs.as<std::uint8_t>().subspan(first * values.columns, rows * values.columns);
      pass.bytes_scale = scale;
    } else {
      engine_.kernels.widen_rows(&inputs.as<std::uint8_t>()[first * values.columns], scale, values);
    }
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      const LayerPlan* plan = graph_.nodes[i].plan;
      pass.noise = plan != nullptr ? noise_of(*plan) : std::span<const float>();
      values = layers_[i]->forward(graph_.gather(i, rows), pass);
      pass.bytes = {};
    }
    return values;
  }

  void run_step(double learning_rate, float share) override {
    [[maybe_unused]] const FlushDenormals mode;
    if (spec().team->size() > 1) average_with_team(share);
    const OptimizerOptions& optimizer = spec().optimizer.value();
    double squares = 0;
    for (const auto& layer : layers_) {
      if (!layer->plan.trains) continue;
      const std::span<float> gradients = layer->trained(Slot::gradients).with_padding();
      if (optimizer.clip_value) engine_.kernels.clamp(gradients, narrow(*optimizer.clip_value));
      if (optimizer.clip_norm) squares += engine_.kernels.sum_of_squares(gradients);
    }
    Update update =
        std::visit([&](const auto& rule) { return update_for(rule, {learning_rate, updates()}); }, optimizer.type);
    if (optimizer.clip_norm) {
      update.gradient_scale = clip_scale(*optimizer.clip_norm, squares);
    }
    for (const auto& layer : layers_) {
      if (!layer->plan.trains) continue;
      const Matrix weights = layer->trained(Slot::weights);
      engine_.share(weights.rows, 4 * moving_work(weights), [&](std::size_t first, std::size_t count) {
        const auto from = [&](Slot slot) { return layer->parameters(slot).row(first); };
        engine_.kernels.update(update, weights.slice(first, count).with_padding(), from(Slot::gradients),
                               from(Slot::first_moment), from(Slot::second_moment));
      });
    }
  }

  Engine engine_;
  Graph graph_;
  BatchLoss losses_;
  std::vector<FusedLayer*> layers_;
  /// Of the last training pass.
  std::size_t rows_ = 0;
  double loss_ = 0;
};

}  // namespace

std::optional<std::string> find_obstacle(const EstimatorSpec& spec) {
  for (const LayerPlan& layer : spec.net.layers) {
    const Layer& kind = layer.options;
    if (!is_one_of<Dense, LayerNorm, BatchNorm, Dropout, Flatten, Reshape, ChannelsLast, Residual, GlobalMaxPooling,
                   GlobalAveragePooling>(kind) &&
        !Window::slides(kind) && layer.state_size == 0) {
      return fmt::format("the {} layer {}", name_of(kind), quote(layer.name));
    }
  }
  for (const Term& term : spec.terms) {
    if (term.stands_alone() || term.offset >= spec.net.layers.back().outputs()) {
      return fmt::format("objective {}, with an output, optimizer or layers of its own", quote(term.name));
    }
  }
  return std::nullopt;
}

std::unique_ptr<Estimator> make_estimator(const EstimatorSpec& spec, const Kernels& kernels) {
  return std::make_unique<FusedEstimator>(spec, kernels);
}

}  // namespace knurl::fused
