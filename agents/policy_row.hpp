// The distribution of one state's action, where each number of a Box is a Gaussian. It owns nothing.
#pragma once

#include <span>

#include "agents/squashed_gaussian.hpp"
#include "core/random.hpp"
#include "knurl/core/spaces.hpp"

namespace knurl {

/// From -1 to 1, to the environment's units.
[[nodiscard]] KNURL_DEVICE inline float in_own_units(const ActionElement& element, float value) {
  const auto [count, low, high] = element;
  return count > 0 ? value : std::clamp((low + high) / 2 + (high - low) / 2 * value, low, high);
}

struct PolicyRow {
  /// A loss's derivatives by these two.
  struct Slopes {
    float log_probability;
    float entropy;
  };

  /// Each is called with the element's index and its first output, and then its count or its index among the boxes.
  template <class OnChoice, class OnNumber>
  KNURL_DEVICE void for_each(const OnChoice& on_choice, const OnNumber& on_number) const {
    for (std::size_t element = 0, output = 0, box = 0; element < elements.size(); ++element) {
      const std::size_t count = elements[element].count;
      count > 0 ? on_choice(element, output, count) : on_number(element, output, box++);
      output += count > 0 ? count : 1;
    }
  }

  /// Works out the chances. `mask` may be null.
  KNURL_DEVICE void read(const std::uint8_t* mask) const {
    const auto softmax = [&](std::size_t, std::size_t first, std::size_t count) {
      float* logs = log_chances + first;
      float largest = -INFINITY;
      for (std::size_t i = 0; i < count; ++i) {
        logs[i] = mask == nullptr || mask[i] != 0 ? outputs[first + i] : -INFINITY;
        largest = std::max(largest, logs[i]);
      }
      if (mask != nullptr) mask += count;
      float sum = 0;
      for (std::size_t i = 0; i < count; ++i) sum += chances[first + i] = std::exp(logs[i] -= largest);
      const float log_sum = std::log(sum);
      for (std::size_t i = 0; i < count; ++i) {
        logs[i] -= log_sum;
        chances[first + i] /= sum;
      }
    };
    for_each(softmax, [](std::size_t, std::size_t, std::size_t) {});
  }

  /// Takes a standard normal number for each Box element, whose draws are not clipped.
  KNURL_DEVICE void sample(const float* normals, Random& random, float* action) const {
    for_each(
        [&](std::size_t element, std::size_t first, std::size_t count) {
          double left = random.uniform();
          for (std::size_t i = 0; i < count && left >= 0; ++i) {
            if (chances[first + i] > 0) action[element] = static_cast<float>(i);
            left -= chances[first + i];
          }
        },
        [&](std::size_t element, std::size_t output, std::size_t box) {
          action[element] = outputs[output] + deviations[box] * normals[box];
        });
  }

  [[nodiscard]] KNURL_DEVICE float log_probability(const float* action) const {
    float sum = 0;
    for_each([&](std::size_t element, std::size_t first,
                 std::size_t) { sum += log_chances[first + static_cast<std::size_t>(action[element])]; },
             [&](std::size_t element, std::size_t output, std::size_t box) {
               sum += normal_log_density((action[element] - outputs[output]) / deviations[box]) - log_deviations[box];
             });
    return sum;
  }

  [[nodiscard]] KNURL_DEVICE float entropy_of(std::size_t first, std::size_t count) const {
    float sum = 0;
    for (std::size_t i = first; i < first + count; ++i) sum -= chances[i] > 0 ? chances[i] * log_chances[i] : 0;
    return sum;
  }

  [[nodiscard]] KNURL_DEVICE float entropy() const {
    float sum = 0;
    for_each([&](std::size_t, std::size_t first, std::size_t count) { sum += entropy_of(first, count); },
             [&](std::size_t, std::size_t, std::size_t box) { sum += log_deviations[box] - normal_log_density(1); });
    return sum;
  }

  /// Writes the derivatives by the outputs, and adds those by the log deviations.
  KNURL_DEVICE void backward(const float* action, Slopes slopes, float* gradient, float* deviation_gradient) const {
    for_each(
        [&](std::size_t element, std::size_t first, std::size_t count) {
          const float own = slopes.entropy == 0 ? 0 : entropy_of(first, count);
          for (std::size_t i = first; i < first + count; ++i) {
            gradient[i] =
                chances[i] > 0 ? -chances[i] * (slopes.log_probability + slopes.entropy * (log_chances[i] + own)) : 0;
          }
          gradient[first + static_cast<std::size_t>(action[element])] += slopes.log_probability;
        },
        [&](std::size_t element, std::size_t output, std::size_t box) {
          const float normal = (action[element] - outputs[output]) / deviations[box];
          gradient[output] = slopes.log_probability * normal / deviations[box];
          deviation_gradient[box] += slopes.log_probability * (normal * normal - 1) + slopes.entropy;
        });
  }

  std::span<const ActionElement> elements;
  const float* log_deviations;
  const float* deviations;
  const float* outputs;
  // For each logit. A choice that is masked has a chance of 0, and a logarithm of minus infinity.
  float* log_chances;
  float* chances;
};

}  // namespace knurl
