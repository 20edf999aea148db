// What one net makes of some observations.
#pragma once

#include <vector>

#include "agents/value_head.hpp"
#include "explorations/exploration.hpp"
#include "nets/estimator.hpp"

namespace knurl {

/// It allocates only for more rows than it has had.
class QValues {
 public:
  /// The head must outlive it.
  QValues(const ValueHead& head, std::size_t rows) : head_(head) { resize(rows); }

  void make(Estimator& net, ArrayView observations, std::size_t rows) {
    resize(rows);
    net.predict(observations, outputs_);
    head_.read(outputs_, values_);
  }

  [[nodiscard]] std::span<const float> values() const { return values_; }
  [[nodiscard]] ActionValues state(std::size_t row, const std::uint8_t* mask) const {
    return {values().subspan(row * head_.actions(), head_.actions()), mask};
  }
  [[nodiscard]] std::span<const float> column(std::size_t row, std::size_t action) const {
    return std::span(outputs_).subspan(row * head_.outputs() + action * head_.width(), head_.width());
  }

 private:
  void resize(std::size_t rows) {
    outputs_.resize(rows * head_.outputs());
    values_.resize(rows * head_.actions());
  }

  const ValueHead& head_;
  std::vector<float> outputs_;
  std::vector<float> values_;
};

}  // namespace knurl
