#include "nets/fused/fused_estimator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "nets/describe.hpp"
#include "nets/fused/layer.hpp"
#include "nets/fused/optimizer.hpp"
#include "nets/loss.hpp"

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
  FlushDenormals() { _mm_setcsr(saved_ | flush_inputs_and_results); }
  ~FlushDenormals() { _mm_setcsr(saved_); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
  static constexpr unsigned flush_inputs_and_results = 0x8040;
  unsigned saved_ = _mm_getcsr();
#endif
};

class FusedEstimator final : public Estimator {
 public:
  FusedEstimator(const EstimatorSpec& given, const Kernels& kernels)
      : Estimator(given),
        kernels_(&kernels),
        in_(given.batch_size, given.net.inputs()),
        errors_(given.batch_size),
        term_losses_(spec().terms.size()),
        slopes_(given.net.outputs()) {
    for (const LayerPlan& layer : spec().net.layers) {
      if (layer.arrays.empty()) continue;  // It only changes the shape.
      layers_.emplace_back(layer, kernels, given.batch_size, given.optimizer.has_value(), layers_.empty());
    }
    for (const std::size_t index : spec().net.output_layers) {
      const auto is_before = [&](const FusedLayer& layer) { return &layer.plan() <= &spec().net.layers[index]; };
      output_layers_.push_back(static_cast<std::size_t>(std::ranges::count_if(layers_, is_before)));
    }
  }

  [[nodiscard]] double loss() const override { return loss_; }
  [[nodiscard]] double term_loss(std::size_t term) const override { return term_losses_.at(term); }

  void errors(std::span<float> rows) const override {
    std::copy_n(errors_.begin(), std::min(rows.size(), errors_.size()), rows.begin());
  }

  void blend_from(const Estimator& source, double share) override {
    const auto& theirs = dynamic_cast<const FusedEstimator&>(source).layers_;
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      const std::span<float> from = theirs.at(i).parameters(Slot::weights).with_padding();
      const std::span<float> to = layers_[i].parameters(Slot::weights).with_padding();
      if (share == 1) {
        std::ranges::copy(from, to.begin());
      } else {
        kernels_->blend(to, from.data(), narrow(share));
      }
    }
  }

 private:
  void run_predict(ArrayView inputs, std::size_t rows, std::span<float> outputs) override {
    float* next = outputs.data();
    for (std::size_t first = 0; first < rows; first += spec().batch_size) {
      const std::size_t count = forward(inputs, first, std::min(spec().batch_size, rows - first), false).rows;
      for (std::size_t row = 0; row < count; ++row) {
        for (const std::size_t passed : output_layers_) {
          const Matrix out = passed == 0 ? in_.top(count) : layers_[passed - 1].out(count);
          next = std::copy_n(out.row(row), out.columns, next);
        }
      }
    }
  }

  void run_fit(ArrayView inputs, std::size_t rows, const Targets& targets, double learning_rate) override {
    [[maybe_unused]] const FlushDenormals mode;
    const Matrix out = forward(inputs, 0, rows, true);
    std::ranges::fill(layers_.back().out_gradient(rows).with_padding(), 0.0F);
    const auto by_column = [&](const auto& loss) { return compare_columns(loss, out, targets); };
    loss_ = targets.columns.size() == 0 ? compare_rows(out, targets.values.as<float>())
            : spec().column_width > 1   ? compare_wide_columns(out, targets)
                                        : std::visit(by_column, spec().terms.front().loss.options);
    for (std::size_t i = layers_.size() - 1; i > 0; --i) {
      loss_ += layers_[i].backward(layers_[i - 1].out(rows), layers_[i - 1].out_gradient(rows));
    }
    loss_ += layers_[0].backward(in_.top(rows), {});
    if (spec().team->size() > 1) average_with_team(targets.share);
    step(spec().optimizer.value(), learning_rate);
  }

  void average_with_team(float share) {
    std::vector<float> losses(term_losses_.begin(), term_losses_.end());
    losses.push_back(narrow(loss_));
    std::vector<std::span<float>> parts{losses};
    for (const FusedLayer& layer : layers_) parts.push_back(layer.parameters(Slot::gradients).with_padding());
    average(parts, share);
    std::copy_n(losses.begin(), term_losses_.size(), term_losses_.begin());
    loss_ = losses.back();
  }

  void exchange(Slot slot, const Archive& archive) override {
    for (const FusedLayer& layer : layers_) layer.exchange(slot, archive);
  }

  Matrix forward(ArrayView inputs, std::size_t first, std::size_t rows, bool training) {
    Matrix values = in_.top(rows);
    const auto load = [&, scale = narrow(spec().net.input_scale)](auto elements) {
      for (std::size_t row = 0; row < rows; ++row) {
        std::ranges::transform(elements.subspan((first + row) * values.columns, values.columns), values.row(row),
                               [&](float element) { return element * scale; });
      }
    };
    inputs.type() == DType::uint8 ? load(inputs.as<std::uint8_t>()) : load(inputs.as<float>());
    for (FusedLayer& layer : layers_) values = layer.forward(values, training, noise_of(layer.plan()));
    return values;
  }

  /// Returns the mean loss of each row's chosen column, and leaves its gradient with the last layer.
  template <class Kind>
  double compare_columns(const Kind& loss, Matrix out, const Targets& targets) {
    if constexpr (requires { loss_at(loss, 0.0F); }) {
      const Matrix gradient = layers_.back().out_gradient(out.rows);
      const std::span<const float> wanted = targets.values.as<float>();
      const float share = 1 / static_cast<float>(out.rows);
      double sum = 0;
      for (std::size_t row = 0; row < out.rows; ++row) {
        const auto [column, weight] = choice_in(targets, row, out);
        const float error = out.row(row)[column] - wanted[row];
        const LossAt at = loss_at(loss, error);
        gradient.row(row)[column] = at.slope * share * weight;
        sum += at.value * weight;
        errors_[row] = std::abs(error);
      }
      return term_losses_[0] = sum / static_cast<double>(out.rows);
    }
    throw InputError("only a regression loss takes columns");
  }

  double compare_wide_columns(Matrix out, const Targets& targets) {
    const std::size_t width = spec().column_width;
    double sum = 0;
    for (std::size_t row = 0; row < out.rows; ++row) {
      const auto [first, weight] = choice_in(targets, row, out);
      const std::span slopes(layers_.back().out_gradient(out.rows).row(row) + first, width);
      const double loss = spec().terms.front().loss({out.row(row) + first, width},
                                                    targets.values.as<float>().subspan(row * width, width), slopes);
      for (float& slope : slopes) slope *= weight / static_cast<float>(out.rows);
      sum += loss * weight;
      errors_[row] = narrow(loss);
    }
    return term_losses_[0] = sum / static_cast<double>(out.rows);
  }

  /// Where a row's column begins, and the row's weight.
  [[nodiscard]] std::pair<std::size_t, float> choice_in(const Targets& targets, std::size_t row, Matrix out) const {
    const std::int32_t column = targets.columns.as<std::int32_t>()[row];
    const std::size_t width = spec().column_width;
    if (column < 0 || (static_cast<std::size_t>(column) + 1) * width > out.columns) {
      throw InputError(fmt::format("expected a column below {}, got {}", out.columns / width, column));
    }
    return {static_cast<std::size_t>(column) * width, targets.weights.empty() ? 1 : targets.weights[row]};
  }

  /// The same for whole rows: the weighted sum of the terms.
  double compare_rows(Matrix out, std::span<const float> wanted) {
    const Matrix gradient = layers_.back().out_gradient(out.rows);
    std::ranges::fill(term_losses_, 0.0);
    double total = 0;
    for (std::size_t row = 0; row < out.rows; ++row) {
      for (std::size_t index = 0; index < term_losses_.size(); ++index) {
        const Term& term = spec().terms[index];
        const std::span<const float> outputs(out.row(row) + term.offset, term.width);
        const std::span slopes = std::span(slopes_).first(term.width);
        const double share = term.loss(outputs, wanted.first(term.width), slopes) / static_cast<double>(out.rows);
        term_losses_[index] += share;
        total += term.weight * share;
        const float scale = narrow(term.weight / static_cast<double>(out.rows));
        float distance = 0;
        for (std::size_t i = 0; i < term.width; ++i) {
          gradient.row(row)[term.offset + i] += slopes[i] * scale;
          distance += std::abs(outputs[i] - wanted[i]);
        }
        if (index == 0) errors_[row] = distance / static_cast<float>(term.width);
        wanted = wanted.subspan(term.width);
      }
    }
    return total;
  }

  void step(const OptimizerOptions& optimizer, double learning_rate) {
    double squares = 0;
    for (const FusedLayer& layer : layers_) {
      if (!layer.plan().trains) continue;
      const std::span<float> gradients = layer.parameters(Slot::gradients).with_padding();
      if (optimizer.clip_value) kernels_->clamp(gradients, narrow(*optimizer.clip_value));
      if (optimizer.clip_norm) squares += kernels_->sum_of_squares(gradients);
    }
    Update update =
        std::visit([&](const auto& rule) { return update_for(rule, {learning_rate, updates()}); }, optimizer.type);
    if (optimizer.clip_norm) {
      update.gradient_scale = narrow(std::min(*optimizer.clip_norm / (std::sqrt(squares) + clip_epsilon), 1.0));
    }
    for (const FusedLayer& layer : layers_) {
      if (!layer.plan().trains) continue;
      kernels_->update(update, layer.parameters(Slot::weights).with_padding(), layer.parameters(Slot::gradients).data,
                       layer.parameters(Slot::first_moment).data, layer.parameters(Slot::second_moment).data);
    }
  }

  const Kernels* kernels_;
  Buffer in_;
  std::vector<FusedLayer> layers_;
  /// For each output layer, how many of `layers_` lead to it.
  std::vector<std::size_t> output_layers_;
  std::vector<float> errors_;
  std::vector<double> term_losses_;
  std::vector<float> slopes_;
  double loss_ = 0;
};

}  // namespace

std::optional<std::string> find_obstacle(const EstimatorSpec& spec) {
  for (std::size_t i = 0; i < spec.net.layers.size(); ++i) {
    const LayerPlan& layer = spec.net.layers[i];
    const Layer& kind = layer.options;
    if (!std::holds_alternative<Dense>(kind) && !std::holds_alternative<LayerNorm>(kind) &&
        !std::holds_alternative<Flatten>(kind) && !std::holds_alternative<Reshape>(kind)) {
      return fmt::format("the {} layer {}", name_of(kind), quote(layer.name));
    }
    const Link& link = layer.links.front();
    const bool follows = i == 0 ? link.from != Link::From::layer && layer.inputs() == spec.net.inputs()
                                : link.from == Link::From::layer && link.index == i - 1;
    if (layer.links.size() > 1 || !follows) return fmt::format("the named inputs of layer {}", quote(layer.name));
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
