// Proportional prioritised replay (Schaul et al., 2016): which rows to draw, and what each counts for.
#pragma once

#include <span>
#include <vector>

#include "core/random.hpp"
#include "knurl/memories/options.hpp"

namespace knurl {

class Priorities {
 public:
  static constexpr double most_row_bytes = 4 * sizeof(double);

  explicit Priorities(PrioritizedMemory options);

  /// A new row has the largest priority so far, so that it is soon drawn.
  void add(std::size_t slot) { set(slot, largest_); }
  void remove(std::size_t slot) { set(slot, 0); }

  void reserve(std::size_t count);
  /// One slot from each of `count` equal parts of the whole. Some slot must have a priority.
  [[nodiscard]] std::span<const std::size_t> draw(std::size_t count, Random& random);
  /// The importance weights of those, of which the largest is 1.
  [[nodiscard]] std::span<const float> weigh(std::int64_t step);
  /// Gives those their new errors.
  void update(std::span<const float> errors);

  [[nodiscard]] double beta(std::int64_t step) const { return value_at(options_.beta, step); }
  /// Only the first `used` slots.
  void persist(const Archive& archive, std::size_t used);

 private:
  void set(std::size_t slot, float priority);
  void add_up(std::size_t node) { sums_[node] = sums_[2 * node] + sums_[2 * node + 1]; }

  PrioritizedMemory options_;
  std::size_t leaves_;
  /// A binary tree with its root at 1. Each sum is worked out anew from its two parts, so rounding never builds up.
  std::vector<double> sums_;
  float largest_ = 1;

  std::vector<std::size_t> drawn_;
  std::vector<double> marks_;
  std::vector<float> weights_;
};

}  // namespace knurl
