// Batch normalisation (Ioffe and Szegedy, 2015).
#include <algorithm>
#include <cmath>
#include <vector>

#include "nets/fused/layer.hpp"

namespace knurl::fused {
namespace {

/// Its parameters are a row each of gains, biases, running means and running variances.
class BatchNormLayer final : public FusedLayer {
 public:
  explicit BatchNormLayer(const LayerContext& context)
      : FusedLayer(context, Buffer(4, context.plan.shape.back()), true),
        row_sums_(context.trains ? context.most_rows : 0, 2 * channels_) {}

 private:
  void run_forward(Matrix in, const Pass& pass, Matrix out) override {
    const Matrix own = parameters(Slot::weights);
    // A frozen layer keeps its statistics, and one value has no variance.
    measures_ = pass.is_training && plan.trains && values_in(in) > 1;
    if (measures_) {
      measure(in);
    } else {
      std::copy_n(own.row(2), channels_, mean_.begin());
      std::copy_n(own.row(3), channels_, variance_.begin());
    }
    for (std::size_t i = 0; i < channels_; ++i) gain_[i] = own.row(0)[i] * inverse_deviation(i);
    scale(in, {}, {channels_, mean_.data(), gain_.data(), own.row(1), nullptr, plan.activation() == Activation::relu},
          out);
  }

  void run_backward(Matrix in, Matrix gradient, Matrix in_gradient, Wanted wanted) override {
    sum(in, gradient);
    // The gradient also passes through statistics that were measured.
    const double share = measures_ ? -1 / values_in(in) : 0;
    for (std::size_t i = 0; i < channels_; ++i) {
      const double inverse = inverse_deviation(i);
      const double of_gain = sums_[channels_ + i] * inverse;
      if (wanted == Wanted::weights) {
        parameters(Slot::gradients).row(0)[i] = static_cast<float>(of_gain);
        parameters(Slot::gradients).row(1)[i] = static_cast<float>(sums_[i]);
      }
      by_variance_[i] = static_cast<float>(share * gain_[i] * of_gain * inverse);
      by_mean_[i] = static_cast<float>(share * gain_[i] * sums_[i]);
    }
    if (in_gradient.data == nullptr) return;
    scale(in, gradient, {channels_, mean_.data(), by_variance_.data(), by_mean_.data(), gain_.data()}, in_gradient);
  }

  /// In two passes, as a sum of squares around 0 would lose a small variance beside a large mean.
  void measure(Matrix in) {
    const double count = values_in(in);
    std::ranges::fill(mean_, 0.0F);
    sum(in, {});
    for (std::size_t i = 0; i < channels_; ++i) mean_[i] = static_cast<float>(sums_[i] / count);
    sum(in, {});
    const Matrix running = statistics();
    for (std::size_t i = 0; i < channels_; ++i) {
      variance_[i] = static_cast<float>(sums_[channels_ + i] / count);
      const double unbiased = sums_[channels_ + i] / (count - 1);
      running.row(0)[i] += static_cast<float>(options_.momentum * (mean_[i] - running.row(0)[i]));
      running.row(1)[i] += static_cast<float>(options_.momentum * (unbiased - running.row(1)[i]));
    }
  }

  /// Fills `sums_` as `sum_channels` does. `gradient` may be empty.
  void sum(Matrix in, Matrix gradient) {
    const Matrix each = row_sums_.matrix();
    engine.share(in.rows, moving_work(in), [&](std::size_t first, std::size_t count) {
      for (std::size_t row = first; row < first + count; ++row) {
        kernels.sum_channels({in.row(row), in.columns}, gradient.row(row), mean_, each.row(row),
                             each.row(row) + channels_);
      }
    });
    std::ranges::fill(sums_, 0.0);
    for (std::size_t row = 0; row < in.rows; ++row) {
      for (std::size_t i = 0; i < sums_.size(); ++i) sums_[i] += each.row(row)[i];
    }
  }

  void scale(Matrix in, Matrix gradient, const ChannelScales& scales, Matrix out) const {
    engine.share(in.rows, moving_work(in), [&](std::size_t first, std::size_t count) {
      for (std::size_t row = first; row < first + count; ++row) {
        kernels.scale_channels({in.row(row), in.columns}, gradient.row(row), scales, out.row(row));
      }
    });
  }

  /// Of each channel.
  [[nodiscard]] double values_in(Matrix in) const {
    return static_cast<double>(in.rows * in.columns) / static_cast<double>(channels_);
  }
  [[nodiscard]] float inverse_deviation(std::size_t channel) const {
    return 1 / std::sqrt(variance_[channel] + static_cast<float>(options_.epsilon));
  }

  const BatchNorm& options_ = std::get<BatchNorm>(plan.options);
  std::size_t channels_ = plan.shape.back();
  Buffer row_sums_;
  std::vector<double> sums_ = std::vector<double>(2 * channels_);
  // Of the last pass.
  bool measures_ = false;
  std::vector<float> mean_ = std::vector<float>(channels_);
  std::vector<float> variance_ = mean_;
  std::vector<float> gain_ = mean_;
  std::vector<float> by_variance_ = mean_;
  std::vector<float> by_mean_ = mean_;
};

}  // namespace

std::unique_ptr<FusedLayer> make_batch_norm(const LayerContext& context) {
  return std::make_unique<BatchNormLayer>(context);
}

}  // namespace knurl::fused
