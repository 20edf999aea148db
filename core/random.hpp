// Named random streams.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <string>
#include <string_view>
#include <utility>

#include "core/archive.hpp"
#include "knurl/core/device.hpp"

namespace knurl {

/// FNV-1a. Unlike std::hash, it is the same with every standard library.
[[nodiscard]] constexpr std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : text) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return hash;
}

/// SplitMix64. The standard distributions differ between libraries, so those that Knurl needs are here.
class Random {
 public:
  /// Each consumer names its own stream, so that one drawing more never changes what another draws.
  Random(std::int64_t seed, std::string_view name)
      : state_(mix(mix(static_cast<std::uint64_t>(seed)) ^ stable_hash(name))) {}

  /// An independent stream for one of several like consumers. This stream does not advance.
  [[nodiscard]] KNURL_DEVICE Random branch(std::uint64_t index) const {
    Random other = *this;
    other.state_ = mix(mix(state_) ^ index);
    return other;
  }

  /// This stream as it will be after so many calls of `next`.
  [[nodiscard]] KNURL_DEVICE Random after(std::uint64_t draws) const {
    Random later = *this;
    later.state_ += draws * increment;
    return later;
  }

  KNURL_DEVICE std::uint64_t next() { return mix(state_ += increment); }

  /// From 0 up to, but never, 1.
  KNURL_DEVICE double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  /// From 0 up to, but never, `count`.
  KNURL_DEVICE std::size_t below(std::size_t count) {
    return static_cast<std::size_t>(uniform() * static_cast<double>(count));
  }

  /// With a mean of 0 and a deviation of 1.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  /// The same distribution, in float32 and faster (Marsaglia's polar method).
  KNURL_DEVICE void fill_normal(std::span<float> numbers) {
    for (std::size_t i = 0; i < numbers.size();) {
      const std::uint64_t bits = next();
      const float x = static_cast<float>(static_cast<std::int32_t>(bits)) * 0x1p-31F;
      const float y = static_cast<float>(static_cast<std::int32_t>(bits >> 32)) * 0x1p-31F;
      const float square = x * x + y * y;
      if (square >= 1 || square == 0) continue;
      const float gain = std::sqrt(-2 * std::log(square) / square);
      numbers[i++] = x * gain;
      if (i < numbers.size()) numbers[i++] = y * gain;
    }
  }

  KNURL_DEVICE void shuffle(auto& items) {
    for (std::size_t left = items.size(); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }

  void persist(const Archive& archive) {
    auto bits = static_cast<std::int64_t>(state_);
    archive.number("state", bits);
    state_ = static_cast<std::uint64_t>(bits);
  }

 private:
  static constexpr std::uint64_t increment = 0x9e3779b97f4a7c15;

  static constexpr std::uint64_t mix(std::uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  std::uint64_t state_;
};

/// An episode's seed depends on the run's stream, its copy and its number alone.
[[nodiscard]] KNURL_DEVICE inline std::uint64_t episode_seed(const Random& seeds, std::size_t copy,
                                                             std::int64_t episode) {
  return seeds.branch(copy).branch(static_cast<std::uint64_t>(episode)).next();
}

/// Unguessable, and so never the same twice.
[[nodiscard]] std::string random_token();

}  // namespace knurl
