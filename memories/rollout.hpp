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
    double lambda;
  };

  Rollout(const Spaces& spaces, Shape shape, Random random);

  void add(const Transitions& step) override;
  void cut_episodes() override;
  [[nodiscard]] std::size_t size() const override { return store_.rows(); }

  /// Whether all its steps are new since `finish`.
  [[nodiscard]] bool is_full() const { return static_cast<std::size_t>(steps_ - finished_at_) >= shape_.steps; }
  [[nodiscard]] const Columns& rows() const { return store_; }
  /// Works out each row's return by Peng's Q(lambda), from the best value of each row's next observation.
  void finish(std::span<const float> next_values);
  /// After `finish`. A row has its whole return as its reward, and none comes again until all have come.
  void sample(Columns& batch) override;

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

  std::vector<float> returns_;
  std::vector<std::size_t> order_;
  std::size_t given_ = 0;
};

}  // namespace knurl
