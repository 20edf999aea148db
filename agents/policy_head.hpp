// What an actor's outputs say of an action: a distribution for each of its elements.
#pragma once

#include <span>
#include <vector>

#include "agents/algorithm.hpp"
#include "agents/policy_row.hpp"

namespace knurl {

/// The same spaces, with `action` in place of `action_count`.
[[nodiscard]] Spaces with_elements(Spaces spaces);

/// Inside an agent every Box goes from -1 to 1, so that its units change nothing. It holds one state at a time.
class PolicyHead {
 public:
  PolicyHead(std::vector<ActionElement> elements, PolicyKind kind);

  [[nodiscard]] const std::vector<ActionElement>& elements() const { return elements_; }
  [[nodiscard]] PolicyKind kind() const { return kind_; }
  /// The elements that are not choices.
  [[nodiscard]] std::size_t boxes() const { return boxes_; }
  /// The logits and means, in the order of the elements.
  [[nodiscard]] std::size_t width() const { return log_chances_.size(); }
  [[nodiscard]] std::size_t outputs() const { return width() + (kind_ == PolicyKind::squashed_gaussian ? boxes_ : 0); }

  /// For a `gaussian`, whose deviations do not depend on the state.
  void set_log_deviations(std::span<const float> log_deviations);
  /// Takes one row of outputs, which must last while it is in use. `mask` may be null.
  void read(const float* outputs, const std::uint8_t* mask);

  void best(std::span<float> action) const;
  /// Takes a standard normal number for each Box element. A `gaussian`'s draws are not clipped.
  void sample(std::span<const float> normals, Random& random, std::span<float> action) const;
  /// Each choice's probability, and the best number for each other element, in the environment's units.
  void values(std::span<float> values) const;

  // For a `gaussian`.
  [[nodiscard]] float log_probability(const float* action) const { return row().log_probability(action); }
  [[nodiscard]] float entropy() const { return row().entropy(); }
  void backward(const float* action, PolicyRow::Slopes slopes, float* gradient,
                std::span<float> deviation_gradient) const {
    row().backward(action, slopes, gradient, deviation_gradient.data());
  }

  /// Returns how far it is from an action in the environment's units, and writes `weight` times the derivatives of
  /// that.
  float imitate(const float* action, float weight, float* gradient) const;

  /// To the environment's units, within its bounds, and back.
  [[nodiscard]] float scaled(std::size_t element, float value) const { return in_own_units(elements_[element], value); }
  [[nodiscard]] float unscaled(std::size_t element, float value) const;

 private:
  [[nodiscard]] PolicyRow row() const {
    return {elements_, log_deviations_.data(), deviations_.data(), outputs_, log_chances_.data(), chances_.data()};
  }
  [[nodiscard]] float best_number(std::size_t output) const;

  std::vector<ActionElement> elements_;
  PolicyKind kind_;
  std::size_t boxes_ = 0;
  std::vector<float> log_deviations_;
  std::vector<float> deviations_;
  const float* outputs_ = nullptr;
  mutable std::vector<float> log_chances_;
  mutable std::vector<float> chances_;
};

}  // namespace knurl
