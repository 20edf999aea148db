#include <algorithm>
#include <cmath>
#include <vector>

#include "envs/wrappers/filter.hpp"

namespace knurl {
namespace {

class Normalizer final : public Filter {
 public:
  Normalizer(const NormalizeObservations& options, const ArraySpec& input)
      : Filter({DType::float32, input.shape}), input_(input), clip_(options.clip), epsilon_(options.epsilon) {}

  void open(std::size_t /*copies*/) override {
    mean_.resize(input_.elements);
    variance_.resize(input_.elements, 1);
    gains_.resize(input_.elements);
  }

  void apply(const FilterContext& context, const std::uint8_t* in, std::uint8_t* out) override {
    input_.visit(in, [&](const auto* values) {
      if (context.training) fit(values);
      if (context.defers) return void(std::copy_n(values, input_.elements, reinterpret_cast<float*>(out)));
      for (std::size_t i = 0; i < input_.elements; ++i) {
        reinterpret_cast<float*>(out)[i] = in_deviations(values[i], mean_[i], variance_[i], epsilon_, clip_);
      }
    });
  }

  void scale(std::span<float> rows) override {
    const std::size_t size = gains_.size();
    for (std::size_t i = 0; i < size; ++i) gains_[i] = 1 / std::sqrt(variance_[i] + epsilon_);
    const auto clip = static_cast<float>(std::min(clip_, 1e30));
    for (float* row = rows.data(); row < rows.data() + rows.size(); row += size) {
      for (std::size_t i = 0; i < size; ++i) {
        row[i] = std::min(std::max(static_cast<float>((row[i] - mean_[i]) * gains_[i]), -clip), clip);
      }
    }
  }

  void persist_statistics(const Archive& archive) override {
    archive.number("count", count_);
    archive.array("mean", std::span(mean_), input_.shape);
    archive.array("variance", std::span(variance_), input_.shape);
  }

  /// Each rank has seen about as many.
  void pool_statistics(const Team& team) override {
    const auto ranks = static_cast<double>(team.size());
    const std::vector<double> own = mean_;
    for (double& mean : mean_) mean /= ranks;
    team.sum(mean_);
    for (std::size_t i = 0; i < own.size(); ++i) variance_[i] = (variance_[i] + std::pow(own[i] - mean_[i], 2)) / ranks;
    team.sum(variance_);
  }

 private:
  void fit(const auto* values) {
    const double share = 1 / static_cast<double>(++count_);
    for (std::size_t i = 0; i < input_.elements; ++i) {
      add_to_moments(values[i], share, mean_[i], variance_[i]);
    }
  }

  ArraySpec input_;
  double clip_;
  double epsilon_;
  std::int64_t count_ = 0;
  std::vector<double> mean_;
  std::vector<double> variance_;
  std::vector<double> gains_;
};

}  // namespace

std::unique_ptr<Filter> make_filter(const NormalizeObservations& options, const ArraySpec& input) {
  return std::make_unique<Normalizer>(options, input);
}

}  // namespace knurl
