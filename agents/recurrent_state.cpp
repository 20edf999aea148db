#include "agents/recurrent_state.hpp"

#include <algorithm>

namespace knurl {

void RecurrentState::predict(Estimator& net, CopyList copies, ArrayView observations, std::span<float> outputs) {
  const std::size_t rows = width_ == 0 ? 0 : observations.size() / net.spec().net.inputs();
  for (std::size_t row = 0; row < rows; ++row) {
    std::copy_n(&now_[copy_at(copies, row) * width_], width_, &given_[row * width_]);
  }
  net.predict(observations, outputs, nullptr, std::span(given_).first(rows * width_));
  for (std::size_t row = 0; row < rows; ++row) {
    std::copy_n(&given_[row * width_], width_, &next_[copy_at(copies, row) * width_]);
  }
}

void RecurrentState::advance(std::size_t copy, bool ends_episode) {
  for (std::size_t i = copy * width_; i < (copy + 1) * width_; ++i) now_[i] = ends_episode ? 0 : next_[i];
}

void RecurrentState::reserve_kept(std::size_t rows, std::size_t batch_rows) {
  kept_.resize(rows * width_);
  given_.resize(std::max(given_.size(), batch_rows * width_));
}

void RecurrentState::keep(std::size_t copy, std::size_t row) {
  std::copy_n(now_.data() + copy * width_, width_, kept_.data() + row * width_);
}

std::span<float> RecurrentState::kept(std::size_t first, std::size_t count) {
  return {given_.data(), std::copy_n(kept_.data() + first * width_, count * width_, given_.data())};
}

std::span<float> RecurrentState::kept(std::span<const std::size_t> rows) {
  if (width_ == 0) return {};
  float* end = given_.data();
  for (const std::size_t row : rows) end = std::copy_n(&kept_[row * width_], width_, end);
  return {given_.data(), end};
}

void RecurrentState::persist(const Archive& archive) {
  if (width_ == 0) return;
  archive.array("now", now_);
  archive.array("next", next_);
  if (!kept_.empty()) archive.array("kept", kept_);
}

}  // namespace knurl
