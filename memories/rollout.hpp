// In place of a replay: the latest steps of every copy, which are learned from together and then dropped.
#pragma once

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
  };

  Rollout(const Spaces& spaces, Shape shape, Random random);

  void add(const Transitions& step) override;
  void cut_episodes() override;
  [[nodiscard]] std::size_t size() const override { return store_.rows(); }

  /// Whether all its steps are new since `finish`.
  [[nodiscard]] bool is_full() const { return static_cast<std::size_t>(steps_ - finished_at_) >= shape_.steps; }
  [[nodiscard]] const Columns& rows() const { return store_; }

  /// Calls `use(row, next)` for each row's index, the newest first. `next` is the row of the episode's next step, or
  /// null if the episode or the rollout ends there.
  template <class Use>
  void for_each_backwards(const Use& use) const {
    for (std::int64_t step = steps_ - 1; step >= steps_ - static_cast<std::int64_t>(shape_.steps); --step) {
      for (std::size_t row = first_slot(step), next = first_slot(step + 1), left = copies_; left-- > 0; ++row, ++next) {
        use(row, step + 1 < steps_ && ends_episode_[row] == 0 ? &next : nullptr);
      }
    }
  }

  /// Begins a round of learning from it.
  void finish();
  /// No row comes again until all have come.
  void sample(Columns& batch) override;
  void reserve(std::size_t rows) override { drawn_.reserve(rows); }
  /// The index of each row of the last sample.
  [[nodiscard]] std::span<const std::size_t> drawn() const { return drawn_; }

  void persist(const Archive& archive) override;

 private:
  [[nodiscard]] std::size_t first_slot(std::int64_t step) const {
    return static_cast<std::size_t>(step) % shape_.steps * copies_;
  }

  Shape shape_;
  std::size_t copies_;
  Columns store_;
  std::vector<std::uint8_t> ends_episode_;
  std::int64_t steps_ = 0;
  std::int64_t finished_at_ = 0;
  Random random_;

  std::vector<std::size_t> order_;
  std::size_t given_ = 0;
  std::vector<std::size_t> drawn_;
};

}  // namespace knurl
