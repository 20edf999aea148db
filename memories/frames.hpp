// Each frame of a stack, stored once. A replay's rows then hold the frames' numbers.
#pragma once

#include <memory>
#include <vector>

#include "memories/n_step.hpp"

namespace knurl {

class FrameStore {
 public:
  /// Stacks of bytes, with frames that are large enough to be worth a number.
  [[nodiscard]] static bool suits(const Spaces& spaces);
  [[nodiscard]] static Spaces spaces_of_numbers(Spaces spaces);
  [[nodiscard]] static double bytes(const Spaces& spaces, Horizon horizon, std::size_t rows);

  /// It has a frame for each row, and one in 32 to spare for the first frames of episodes.
  FrameStore(const Spaces& spaces, Horizon horizon, std::size_t rows);

  /// Returns the same step with numbers for its frames, until the next call. It compares the frames, and so assumes
  /// nothing of how they were stacked.
  [[nodiscard]] Transitions add(Transitions step);
  /// Whether it still has every frame of this row, and of all that came after.
  [[nodiscard]] bool holds(const Row& row) const;
  void stack(const std::uint8_t* numbers, std::uint8_t* out) const;

  void persist(const Archive& archive);

 private:
  [[nodiscard]] std::uint8_t* frame(std::int64_t number) const {
    return frames_.get() + static_cast<std::size_t>(number) % capacity_ * frame_bytes_;
  }
  std::int64_t keep(const std::uint8_t* bytes);
  /// Reuses `likely` where the frames are the same.
  void number(const std::uint8_t* stack, std::span<const std::int64_t> likely, std::span<std::int64_t> numbers);

  std::size_t depth_;
  std::size_t frame_bytes_;
  std::size_t reach_;
  std::size_t capacity_;
  std::unique_ptr<std::uint8_t[]> frames_;
  std::int64_t added_ = 0;
  std::vector<std::int64_t> numbers_;
  std::vector<std::int64_t> next_numbers_;
};

}  // namespace knurl
