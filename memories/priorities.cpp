#include "memories/priorities.hpp"

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>

namespace knurl {

Priorities::Priorities(PrioritizedMemory options)
    : options_(std::move(options)),
      leaves_(std::bit_ceil(static_cast<std::size_t>(options_.capacity))),
      sums_(2 * leaves_) {}

void Priorities::set(std::size_t slot, float priority) {
  sums_[leaves_ + slot] = priority;
  for (std::size_t node = (leaves_ + slot) / 2; node > 0; node /= 2) add_up(node);
}

void Priorities::reserve(std::size_t count) {
  drawn_.reserve(count);
  marks_.reserve(count);
  weights_.reserve(count);
}

// These go through the tree a level at a time, so that the rows' loads overlap.

std::span<const std::size_t> Priorities::draw(std::size_t count, Random& random) {
  drawn_.assign(count, 1);
  marks_.resize(count);
  const double part = sums_[1] / static_cast<double>(count);
  for (std::size_t i = 0; i < count; ++i) marks_[i] = (static_cast<double>(i) + random.uniform()) * part;
  for (std::size_t width = 1; width < leaves_; width *= 2) {
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t left = 2 * drawn_[i];
      // Rounding may leave a mark just past the last row, where the slots are empty. A branch here would be a guess.
      const auto goes_right = static_cast<int>(marks_[i] >= sums_[left]) & static_cast<int>(sums_[left + 1] > 0);
      marks_[i] -= goes_right * sums_[left];
      drawn_[i] = left + static_cast<std::size_t>(goes_right);
    }
  }
  for (std::size_t& node : drawn_) node -= leaves_;
  return drawn_;
}

std::span<const float> Priorities::weigh(std::int64_t step) {
  weights_.clear();
  for (const std::size_t slot : drawn_) weights_.push_back(static_cast<float>(sums_[leaves_ + slot]));
  const float least = std::ranges::min(weights_);
  const auto power = static_cast<float>(beta(step));
  for (float& weight : weights_) weight = std::pow(least / weight, power);
  return weights_;
}

void Priorities::update(std::span<const float> errors) {
  for (std::size_t i = 0; i < drawn_.size(); ++i) {
    const float error = std::min(std::abs(errors[i]) + static_cast<float>(options_.epsilon), FLT_MAX);
    const float priority = std::pow(error, static_cast<float>(options_.alpha));
    sums_[leaves_ + drawn_[i]] = priority;
    largest_ = std::max(largest_, priority);
  }
  for (int level = 1; leaves_ >> level > 0; ++level) {
    for (const std::size_t slot : drawn_) add_up((leaves_ + slot) >> level);
  }
}

void Priorities::persist(const Archive& archive, std::size_t used) {
  const std::span<double> leaves = std::span(sums_).subspan(leaves_, used);
  std::vector<float> priorities(leaves.begin(), leaves.end());
  archive.array("values", priorities);
  archive.number("largest", largest_);
  if (!archive.restoring()) return;
  std::ranges::fill(sums_, 0.0);
  std::ranges::copy(priorities, leaves.begin());
  for (std::size_t node = leaves_ - 1; node > 0; --node) add_up(node);
}

}  // namespace knurl
