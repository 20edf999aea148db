#include "nets/parameters.hpp"

#include <algorithm>
#include <utility>

#include "nets/backends.hpp"

namespace knurl {
namespace {

constexpr std::array no_input{0.0F};

}  // namespace

Parameters::Parameters(std::vector<float> initial, const OptimizerOptions& optimizer, const Team& team)
    : values_(std::move(initial)), gradient_(values_.size()) {
  if (values_.empty()) return;
  const NetPlan net = plan_net({.layers = std::vector<Layer>()}, {{1}}, values_.size());
  layer_ = make_estimator(Backend::fused, {.net = net, .optimizer = optimizer, .team = &team});
  give_values();
}

void Parameters::give_values() {
  const std::size_t size = values_.size();
  layer_->set_weights({{"head.weight", {std::vector<float>(size), {size, 1}}}, {"head.bias", {values_, {size}}}});
}

void Parameters::step(double learning_rate, float share) {
  if (!layer_) return;
  std::ranges::copy(gradient_, layer_->forward(no_input).gradient.data);
  std::ranges::fill(gradient_, 0.0F);
  layer_->backward();
  layer_->step(learning_rate, share);
  layer_->predict(no_input, values_);
}

void Parameters::exchange(const Archive& archive, std::string_view name) {
  if (!layer_) return;
  archive.array(name, values_);
  if (archive.restoring()) give_values();
}

void Parameters::persist(const Archive& archive) {
  if (!layer_) return;
  layer_->persist(archive);
  layer_->predict(no_input, values_);
}

}  // namespace knurl
