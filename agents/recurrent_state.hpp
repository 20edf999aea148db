// What a recurrent net carries from step to step, in each copy. For any other net it is empty, and costs nothing.
#pragma once

#include <vector>

#include "memories/columns.hpp"
#include "nets/estimator.hpp"

namespace knurl {

class RecurrentState {
 public:
  RecurrentState(const NetPlan& net, std::size_t copies)
      : width_(net.state_size()), now_(copies * width_), next_(now_), given_(now_) {}

  [[nodiscard]] std::size_t width() const { return width_; }
  /// Every copy's.
  [[nodiscard]] std::span<float> rows() { return now_; }

  /// Runs the net on a step of these copies. Their states stay until `advance`.
  void predict(Estimator& net, CopyList copies, ArrayView observations, std::span<float> outputs);
  void advance(std::size_t copy, bool ends_episode);
  void clear() { std::ranges::fill(now_, 0.0F); }

  // For learning: the state before each of a rollout's rows. What is returned is a copy, until the next call.
  void reserve_kept(std::size_t rows, std::size_t batch_rows);
  void keep(std::size_t copy, std::size_t row);
  [[nodiscard]] std::span<float> kept(std::size_t first, std::size_t count);
  [[nodiscard]] std::span<float> kept(std::span<const std::size_t> rows);

  void persist(const Archive& archive);

 private:
  std::size_t width_;
  std::vector<float> now_;
  std::vector<float> next_;
  std::vector<float> given_;
  std::vector<float> kept_;
};

}  // namespace knurl
