#include "knurl/nets/fused/fused_estimator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "knurl/nets/fused/layer.hpp"
#include "knurl/nets/fused/optimizer.hpp"
#include "knurl/nets/loss.hpp"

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
      : Estimator(given), kernels_(&kernels), in_(given.batch_size, given.net.inputs()), errors_(given.batch_size) {
    for (const LayerPlan& layer : spec().net.layers) {
      layers_.emplace_back(layer, kernels, given.batch_size, given.optimizer.has_value(), layers_.empty());
    }
  }

  [[nodiscard]] double loss() const override { return loss_; }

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
    for (std::size_t first = 0; first < rows; first += spec().batch_size) {
      const Matrix out = forward(inputs, first, std::min(spec().batch_size, rows - first), false);
      for (std::size_t row = 0; row < out.rows; ++row) {
        std::copy_n(out.row(row), out.columns, &outputs[(first + row) * out.columns]);
      }
    }
  }

  void run_fit(ArrayView inputs, std::size_t rows, const Targets& targets, double learning_rate) override {
    [[maybe_unused]] const FlushDenormals mode;
    const Matrix out = forward(inputs, 0, rows, true);
    loss_ = std::visit([&](const auto& loss) { return compare(loss, out, targets); }, spec().loss);
    for (std::size_t i = layers_.size() - 1; i > 0; --i) {
      loss_ += layers_[i].backward(layers_[i - 1].out(rows), layers_[i - 1].out_gradient(rows));
    }
    loss_ += layers_[0].backward(in_.top(rows), {});
    step(spec().optimizer.value(), learning_rate);
  }

  void exchange(Slot slot, const Archive& archive) override {
    for (const FusedLayer& layer : layers_) layer.exchange(slot, archive);
  }

  Matrix forward(ArrayView inputs, std::size_t first, std::size_t rows, bool training) {
    Matrix values = in_.top(rows);
    const auto load = [&](auto elements) {
      for (std::size_t row = 0; row < rows; ++row) {
        std::copy_n(&elements[(first + row) * values.columns], values.columns, values.row(row));
      }
    };
    inputs.type() == DType::uint8 ? load(inputs.as<std::uint8_t>()) : load(inputs.as<float>());
    for (FusedLayer& layer : layers_) values = layer.forward(values, training);
    return values;
  }

  /// Returns the mean loss, and leaves its gradient with the last layer.
  double compare(const auto& loss, Matrix out, const Targets& targets) {
    const Matrix gradient = layers_.back().out_gradient(out.rows);
    std::ranges::fill(gradient.with_padding(), 0.0F);
    const std::span<const float> wanted = targets.values.as<float>();
    const auto chosen =
        targets.columns.size() > 0 ? targets.columns.as<std::int32_t>() : std::span<const std::int32_t>();
    const std::size_t width = chosen.empty() ? out.columns : 1;
    const float share = 1 / static_cast<float>(wanted.size());

    double sum = 0;
    for (std::size_t row = 0; row < out.rows; ++row) {
      const std::size_t first = chosen.empty() ? 0 : static_cast<std::size_t>(chosen[row]);
      if (first >= out.columns) {
        throw InputError(fmt::format("expected a column below {}, got {}", out.columns, chosen[row]));
      }
      float distance = 0;
      for (std::size_t i = 0; i < width; ++i) {
        const float error = out.row(row)[first + i] - wanted[row * width + i];
        const LossAt at = loss_at(loss, error);
        gradient.row(row)[first + i] = at.slope * share;
        sum += at.value;
        distance += std::abs(error);
      }
      errors_[row] = distance / static_cast<float>(width);
    }
    return sum / static_cast<double>(wanted.size());
  }

  void step(const OptimizerOptions& optimizer, double learning_rate) {
    double squares = 0;
    for (const FusedLayer& layer : layers_) {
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
      kernels_->update(update, layer.parameters(Slot::weights).with_padding(), layer.parameters(Slot::gradients).data,
                       layer.parameters(Slot::first_moment).data, layer.parameters(Slot::second_moment).data);
    }
  }

  const Kernels* kernels_;
  Buffer in_;
  std::vector<FusedLayer> layers_;
  std::vector<float> errors_;
  double loss_ = 0;
};

}  // namespace

std::unique_ptr<Estimator> make_estimator(const EstimatorSpec& spec, const Kernels& kernels) {
  return std::make_unique<FusedEstimator>(spec, kernels);
}

}  // namespace knurl::fused
