// The wrappers that change rewards.
#pragma once

#include <vector>

#include <optional>
#include "core/archive.hpp"
#include "core/team.hpp"
#include "envs/env.hpp"

namespace knurl {

/// Only training sees what it does, so none of its state belongs with the weights.
class RewardShaper {
 public:
  /// `gamma` is the agent's.
  RewardShaper(const std::vector<Wrapper>& list, std::size_t copies, double gamma, bool has_replay);

  /// `copies` lists those that the rows are of, unless all have one.
  void shape(StepResult& result, std::span<const std::uint32_t> copies = {});
  /// The same for rewards that were never earned, and so are in no statistics.
  void shape_imagined(std::span<float> rewards) const;
  /// Does what `shape` left for a replay's batches.
  void scale(std::span<float> rewards) const;
  /// The episodes in progress have been dropped.
  void cut_episodes();
  void pool_statistics(const Team& team);
  void persist(const Archive& archive);

 private:
  [[nodiscard]] double normalized(const StepResult& result, std::size_t row, std::size_t copy, double epsilon);

  std::vector<std::variant<ScaleRewards, ClipRewards, NormalizeRewards>> steps_;
  double gamma_;
  /// Each copy's discounted sum so far. It is empty unless rewards are normalized.
  std::vector<double> returns_;
  std::int64_t count_ = 0;
  double mean_ = 0;
  double variance_ = 0;
  /// Only if it scales on replay: the clip, and the largest discounted sum so far.
  std::optional<double> replay_clip_;
  double largest_ = 0;
};

}  // namespace knurl
