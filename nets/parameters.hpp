// A few trained numbers that are no part of a net, such as PPO's deviations and SAC's temperature.
#pragma once

#include <memory>
#include <vector>

#include "nets/estimator.hpp"

namespace knurl {

/// They are the biases of a layer whose input is 0, and so have every optimizer, and the averaging over ranks.
class Parameters {
 public:
  /// There may be none.
  Parameters(std::vector<float> initial, const OptimizerOptions& optimizer, const Team& team);

  [[nodiscard]] std::span<const float> values() const { return values_; }
  /// For the caller to add to. A step clears it.
  [[nodiscard]] std::span<float> gradient() { return gradient_; }
  void step(double learning_rate, float share);

  /// The values alone.
  void exchange(const Archive& archive, std::string_view name);
  void persist(const Archive& archive);

 private:
  void give_values();

  std::vector<float> values_;
  std::vector<float> gradient_;
  std::unique_ptr<Estimator> layer_;
};

}  // namespace knurl
