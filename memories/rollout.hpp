// In place of a replay: the latest steps of every copy, which are learned from together and then dropped.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "memories/memory.hpp"

namespace knurl {

class Rollout final : public Memory {
 public:
  struct Shape {
    /// Of each copy.
    std::size_t steps;
    double gamma;
    bool keeps_masks = false;
    /// A sample is made of runs of this many steps, each of which one copy took in turn.
    std::size_t sequence_steps = 1;
  };

  Rollout(const Spaces& spaces, Shape shape, Random random);

  void add(const Transitions& step, CopyList copies = {}) override;
  void cut_episodes() override;
  [[nodiscard]] std::size_t size() const override { return store_.rows(); }

  /// Whether all its rows are new since `finish`.
  [[nodiscard]] bool is_full() const { return added_ - finished_at_ >= size(); }
  /// The index that a row of the next `add` will have.
  [[nodiscard]] std::size_t coming(std::size_t row) const { return (added_ + row) % size(); }
  [[nodiscard]] const Columns& rows() const { return store_; }

  /// Calls `use(row, next)` for each row's index, the newest first. `next` is the row of the episode's next step, or
  /// null if the episode or the rollout ends there.
  template <class Use>
  void for_each_backwards(const Use& use) const {
    std::ranges::fill(later_, size());
    for (std::size_t number = added_; number > 0 && number + size() > added_; --number) {
      const std::size_t row = (number - 1) % size();
      const std::size_t next = std::exchange(later_[static_cast<std::size_t>(copy_of_[row])], row);
      use(row, next < size() && ends_episode_[row] == 0 ? &next : nullptr);
    }
  }

  /// Begins a round of learning from it.
  void finish();
  /// No row comes again until all have come. The batch has the first step of each sequence, then the second, and so on.
  void sample(Columns& batch) override;
  void reserve(std::size_t rows) override;
  /// The index of each row of the last sample.
  [[nodiscard]] std::span<const std::size_t> drawn() const { return drawn_; }
  /// For each of those, not 0 unless it follows from the step before it in its sequence.
  [[nodiscard]] std::span<const std::uint8_t> starts() const { return starts_; }
  [[nodiscard]] std::size_t sequence_steps() const { return shape_.sequence_steps; }

  void persist(const Archive& archive) override;

 private:
  Shape shape_;
  std::size_t copies_;
  Columns store_;
  // For each row.
  std::vector<std::uint8_t> ends_episode_;
  std::vector<std::int32_t> copy_of_;
  // Counts of rows.
  std::size_t added_ = 0;
  std::size_t finished_at_ = 0;
  Random random_;

  /// For each copy, while going backwards.
  mutable std::vector<std::size_t> later_;
  /// The rows, in the order that sequences are cut from.
  std::vector<std::size_t> chain_;
  /// Of the sequences.
  std::vector<std::size_t> order_;
  std::size_t given_ = 0;
  std::vector<std::size_t> drawn_;
  std::vector<std::uint8_t> starts_;
};

}  // namespace knurl
