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

/// Each is called with the element's index and its first output, and then its count or its index among the boxes.
template <class OnChoice, class OnNumber>
void PolicyHead::for_each(const OnChoice& on_choice, const OnNumber& on_number) const {
  for (std::size_t element = 0, output = 0, box = 0; element < elements_.size(); ++element) {
    const std::size_t count = elements_[element].count;
    count > 0 ? on_choice(element, output, count) : on_number(element, output, box++);
    output += std::max<std::size_t>(count, 1);
  }
}

void PolicyHead::set_log_deviations(std::span<const float> log_deviations) {
  for (std::size_t i = 0; i < boxes_; ++i) deviations_[i] = std::exp(log_deviations_[i] = log_deviations[i]);
}

void PolicyHead::read(const float* outputs, const std::uint8_t* mask) {
  outputs_ = outputs;
  const auto softmax = [&](std::size_t, std::size_t first, std::size_t count) {
    const std::span logs = std::span(log_chances_).subspan(first, count);
    for (std::size_t i = 0; i < count; ++i) logs[i] = mask == nullptr || mask[i] != 0 ? outputs[first + i] : -INFINITY;
    if (mask != nullptr) mask += count;
    const float largest = std::ranges::max(logs);
    float sum = 0;
    for (std::size_t i = 0; i < count; ++i) sum += chances_[first + i] = std::exp(logs[i] -= largest);
    const float log_sum = std::log(sum);
    for (std::size_t i = 0; i < count; ++i) {
      logs[i] -= log_sum;
      chances_[first + i] /= sum;
    }
  };
  for_each(softmax, [](auto...) {});
}

float PolicyHead::best_number(std::size_t output) const {
  return kind_ == PolicyKind::gaussian ? std::clamp(outputs_[output], -1.0F, 1.0F) : std::tanh(outputs_[output]);
}

void PolicyHead::best(std::span<float> action) const {
  for_each(
      [&](std::size_t element, std::size_t first, std::size_t count) {
        const float* logs = &log_chances_[first];
        action[element] = static_cast<float>(std::max_element(logs, logs + count) - logs);
      },
      [&](std::size_t element, std::size_t output, std::size_t) { action[element] = best_number(output); });
}

void PolicyHead::sample(std::span<const float> normals, Random& random, std::span<float> action) const {
  for_each(
      [&](std::size_t element, std::size_t first, std::size_t count) {
        double left = random.uniform();
        for (std::size_t i = 0; i < count && left >= 0; ++i) {
          if (chances_[first + i] > 0) action[element] = static_cast<float>(i);
          left -= chances_[first + i];
        }
      },
      [&](std::size_t element, std::size_t output, std::size_t box) {
        action[element] = kind_ == PolicyKind::gaussian
                              ? outputs_[output] + deviations_[box] * normals[box]
                              : SquashedGaussian(outputs_[output], outputs_[width() + box], normals[box]).action;
      });
}

void PolicyHead::values(std::span<float> values) const {
  for_each(
      [&](std::size_t, std::size_t first, std::size_t count) { std::copy_n(&chances_[first], count, &values[first]); },
      [&](std::size_t element, std::size_t output, std::size_t) {
        values[output] = scaled(element, best_number(output));
      });
}

float PolicyHead::log_probability(const float* action) const {
  float sum = 0;
  for_each([&](std::size_t element, std::size_t first,
               std::size_t) { sum += log_chances_[first + static_cast<std::size_t>(action[element])]; },
           [&](std::size_t element, std::size_t output, std::size_t box) {
             sum += normal_log_density((action[element] - outputs_[output]) / deviations_[box]) - log_deviations_[box];
           });
  return sum;
}

float PolicyHead::entropy_of(std::size_t first, std::size_t count) const {
  float sum = 0;
  for (std::size_t i = first; i < first + count; ++i) sum -= chances_[i] > 0 ? chances_[i] * log_chances_[i] : 0;
  return sum;
}

float PolicyHead::entropy() const {
  float sum = 0;
  for_each([&](std::size_t, std::size_t first, std::size_t count) { sum += entropy_of(first, count); },
           [&](std::size_t, std::size_t, std::size_t box) { sum += log_deviations_[box] - normal_log_density(1); });
  return sum;
}

void PolicyHead::backward(const float* action, Slopes slopes, float* gradient,
                          std::span<float> deviation_gradient) const {
  for_each(
      [&](std::size_t element, std::size_t first, std::size_t count) {
        const float entropy = slopes.entropy == 0 ? 0 : entropy_of(first, count);
        for (std::size_t i = first; i < first + count; ++i) {
          gradient[i] = chances_[i] > 0
                            ? -chances_[i] * (slopes.log_probability + slopes.entropy * (log_chances_[i] + entropy))
                            : 0;
        }
        gradient[first + static_cast<std::size_t>(action[element])] += slopes.log_probability;
      },
      [&](std::size_t element, std::size_t output, std::size_t box) {
        const float normal = (action[element] - outputs_[output]) / deviations_[box];
        gradient[output] = slopes.log_probability * normal / deviations_[box];
        deviation_gradient[box] += slopes.log_probability * (normal * normal - 1) + slopes.entropy;
      });
}

/// Cross entropy and squared error. Other legal choices keep a share, as a policy that is certain never improves.
float PolicyHead::imitate(const float* action, float weight, float* gradient) const {
  constexpr float smoothing = 0.1F;
  float loss = 0;
  for_each(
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

float PolicyHead::scaled(std::size_t element, float value) const {
  const auto [count, low, high] = elements_[element];
  return count > 0 ? value : std::clamp((low + high) / 2 + (high - low) / 2 * value, low, high);
}

float PolicyHead::unscaled(std::size_t element, float value) const {
  const auto [count, low, high] = elements_[element];
  if (count > 0) return value;
  return low == high ? 0 : std::clamp((value - (low + high) / 2) / ((high - low) / 2), -1.0F, 1.0F);
}

}  // namespace knurl
