// Transitions stored as contiguous columns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "core/archive.hpp"
#include "knurl/memories/transitions.hpp"

namespace knurl {

/// One transition over any number of steps. Its target is `reward + discount * value(next_observation)`.
struct Row {
  const std::uint8_t* observation;
  /// Its elements are of `action_type`.
  const void* action;
  float reward;
  /// 0 after termination.
  float discount;
  const std::uint8_t* next_observation;
  const std::uint8_t* next_mask;
  /// Null where they are not kept.
  const std::uint8_t* mask = nullptr;

  /// For an action that is one choice.
  [[nodiscard]] std::int32_t choice() const { return *static_cast<const std::int32_t*>(action); }
};

/// The copies that some rows are of, where not all have taken a step. It is empty if they all have.
using CopyList = std::span<const std::uint32_t>;
[[nodiscard]] inline std::size_t copy_at(CopyList copies, std::size_t row) {
  return copies.empty() ? row : copies[row];
}
[[nodiscard]] inline std::size_t rows_for(CopyList copies, const Spaces& spaces) {
  return copies.empty() ? spaces.copies : copies.size();
}

/// How a memory takes and stores actions.
[[nodiscard]] inline DType action_type(const Spaces& spaces) {
  return spaces.action.empty() ? DType::int32 : DType::float32;
}
[[nodiscard]] inline std::size_t action_bytes(const Spaces& spaces) { return spaces.action_size() * sizeof(float); }

/// A table of rows: a replay's store, or a batch sampled from one. Observations keep their own type.
class Columns {
 public:
  /// The system supplies pages only as rows are first written.
  Columns(const Spaces& spaces, std::size_t rows, bool keeps_masks = false);

  [[nodiscard]] static double row_bytes(const Spaces& spaces, bool keeps_masks = false);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] Row get(std::size_t index) const;
  /// Asks the cache for a row that will soon be read.
  void prefetch(std::size_t index) const;
  /// Observations that are null stay as they are.
  void set(std::size_t index, const Row& row);
  [[nodiscard]] std::uint8_t* observation(std::size_t index) const {
    return observations_.get() + index * observation_bytes_;
  }
  [[nodiscard]] std::uint8_t* next_observation(std::size_t index) const {
    return next_observations_.get() + index * observation_bytes_;
  }

  [[nodiscard]] ArrayView observations() const { return {observations_.get(), rows_ * observation_size_, type_}; }
  [[nodiscard]] ArrayView next_observations() const {
    return {next_observations_.get(), rows_ * observation_size_, type_};
  }
  [[nodiscard]] ArrayView actions() const {
    return {actions_.get(), rows_ * action_bytes_ / sizeof(float), action_type_};
  }

  // To change a batch in place.
  [[nodiscard]] std::span<std::uint8_t> observation_bytes() {
    return {observations_.get(), rows_ * observation_bytes_};
  }
  [[nodiscard]] std::span<std::uint8_t> next_observation_bytes() {
    return {next_observations_.get(), rows_ * observation_bytes_};
  }
  [[nodiscard]] std::span<float> rewards() { return {rewards_.get(), rows_}; }

  /// For a store that has been given `added` rows, each in turn.
  [[nodiscard]] Ring as_ring(std::size_t added);

 private:
  template <class T>
  using Column = std::unique_ptr<T[]>;

  std::size_t rows_;
  DType type_;
  std::size_t observation_size_;
  std::size_t observation_bytes_;
  std::size_t mask_bytes_;
  DType action_type_;
  std::size_t action_bytes_;
  Column<std::uint8_t> observations_;
  Column<std::uint8_t> actions_;
  Column<float> rewards_;
  Column<float> discounts_;
  Column<std::uint8_t> next_observations_;
  Column<std::uint8_t> next_masks_;
  Column<std::uint8_t> masks_;
};

}  // namespace knurl
