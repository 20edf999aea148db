#include "agents/policy_head.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "agents/squashed_gaussian.hpp"

namespace knurl {

Spaces with_elements(Spaces spaces) {
  if (spaces.action.empty()) spaces.action = {{std::exchange(spaces.action_count, 0)}};
  return spaces;
}

PolicyHead::PolicyHead(std::vector<ActionElement> elements, PolicyKind kind)
    : elements_(std::move(elements)), kind_(kind) {
  std::size_t logits = 0;
  for (const ActionElement& element : elements_) element.count > 0 ? logits += element.count : ++boxes_;
  log_deviations_.resize(boxes_);
  deviations_.resize(boxes_, 1);
  log_chances_.resize(logits + boxes_);
  chances_.resize(logits + boxes_);
}

void PolicyHead::set_log_deviations(std::span<const float> log_deviations) {
  for (std::size_t i = 0; i < boxes_; ++i) deviations_[i] = std::exp(log_deviations_[i] = log_deviations[i]);
}

void PolicyHead::read(const float* outputs, const std::uint8_t* mask) {
  outputs_ = outputs;
  row().read(mask);
}

float PolicyHead::best_number(std::size_t output) const {
  return kind_ == PolicyKind::gaussian ? std::clamp(outputs_[output], -1.0F, 1.0F) : std::tanh(outputs_[output]);
}

void PolicyHead::best(std::span<float> action) const {
  row().for_each(
      [&](std::size_t element, std::size_t first, std::size_t count) {
        const float* logs = &log_chances_[first];
        action[element] = static_cast<float>(std::max_element(logs, logs + count) - logs);
      },
      [&](std::size_t element, std::size_t output, std::size_t) { action[element] = best_number(output); });
}

void PolicyHead::sample(std::span<const float> normals, Random& random, std::span<float> action) const {
  row().sample(normals.data(), random, action.data());
  if (kind_ == PolicyKind::gaussian) return;
  row().for_each([](auto...) {},
                 [&](std::size_t element, std::size_t output, std::size_t box) {
                   action[element] = SquashedGaussian(outputs_[output], outputs_[width() + box], normals[box]).action;
                 });
}

void PolicyHead::values(std::span<float> values) const {
  row().for_each(
      [&](std::size_t, std::size_t first, std::size_t count) { std::copy_n(&chances_[first], count, &values[first]); },
      [&](std::size_t element, std::size_t output, std::size_t) {
        values[output] = scaled(element, best_number(output));
      });
}

/// Cross entropy and squared error. Other legal choices keep a share, as a policy that is certain never improves.
float PolicyHead::imitate(const float* action, float weight, float* gradient) const {
  constexpr float smoothing = 0.1F;
  float loss = 0;
  row().for_each(
      [&](std::size_t element, std::size_t first, std::size_t count) {
        const auto is_legal = [](float log_chance) { return std::isfinite(log_chance); };
        const auto legal =
            static_cast<float>(std::count_if(&log_chances_[first], &log_chances_[first] + count, is_legal));
        const std::size_t shown = first + static_cast<std::size_t>(action[element]);
        for (std::size_t i = first; i < first + count; ++i) {
          if (!is_legal(log_chances_[i])) continue;
          const float wanted = smoothing / legal + (i == shown ? 1 - smoothing : 0);
          gradient[i] = weight * (chances_[i] - wanted);
          loss -= wanted * log_chances_[i];
        }
      },
      [&](std::size_t element, std::size_t output, std::size_t) {
        const bool squashes = kind_ != PolicyKind::gaussian;
        const float number = squashes ? std::tanh(outputs_[output]) : outputs_[output];
        const float error = number - unscaled(element, action[element]);
        gradient[output] = weight * 2 * error * (squashes ? 1 - number * number : 1);
        loss += error * error;
      });
  return loss;
}

float PolicyHead::unscaled(std::size_t element, float value) const {
  const auto [count, low, high] = elements_[element];
  if (count > 0) return value;
  return low == high ? 0 : std::clamp((value - (low + high) / 2) / ((high - low) / 2), -1.0F, 1.0F);
}

}  // namespace knurl
