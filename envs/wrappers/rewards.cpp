#include "envs/wrappers/rewards.hpp"

#include <algorithm>
#include <cmath>

#include "core/option.hpp"
#include "envs/wrappers/filter.hpp"

namespace knurl {
namespace {

double changed(const ScaleRewards& scale, double reward) { return reward * scale.factor; }
double changed(const ClipRewards& clip, double reward) { return std::clamp(reward, clip.low, clip.high); }

}  // namespace

RewardShaper::RewardShaper(const std::vector<Wrapper>& list, std::size_t copies, double gamma, bool has_replay)
    : gamma_(gamma) {
  for (const Wrapper& wrapper : list) {
    if (const auto* scale = std::get_if<ScaleRewards>(&wrapper)) steps_.emplace_back(*scale);
    if (const auto* clip = std::get_if<ClipRewards>(&wrapper)) steps_.emplace_back(*clip);
    if (const auto* normalize = std::get_if<NormalizeRewards>(&wrapper)) {
      steps_.emplace_back(*normalize);
      returns_.resize(copies);
      if (has_replay && normalize->on_replay) replay_clip_ = normalize->clip;
    }
  }
}

void RewardShaper::shape(StepResult& result, std::span<const std::uint32_t> copies) {
  for (const auto& step : steps_) {
    for (std::size_t row = 0; row < result.rewards.size(); ++row) {
      const double reward = result.rewards[row];
      const Overloaded shaped{[&](const auto& options) { return changed(options, reward); },
                              [&](const NormalizeRewards& limit) {
                                const double scaled =
                                    normalized(result, row, copies.empty() ? row : copies[row], limit.epsilon);
                                return replay_clip_ ? reward : std::clamp(scaled, -limit.clip, limit.clip);
                              }};
      result.rewards[row] = static_cast<float>(std::visit(shaped, step));
    }
  }
}

void RewardShaper::shape_imagined(std::span<float> rewards) const {
  for (const auto& step : steps_) {
    for (float& reward : rewards) {
      const Overloaded shaped{[&](const auto& options) { return changed(options, reward); },
                              [&](const NormalizeRewards&) { return double{reward}; }};
      reward = static_cast<float>(std::visit(shaped, step));
    }
  }
}

/// Divided by the deviation of the discounted sum (Engstrom et al., 2020). A shift would change the best policy.
double RewardShaper::normalized(const StepResult& result, std::size_t row, std::size_t copy, double epsilon) {
  const double sum = returns_[copy] * gamma_ + result.rewards[row];
  returns_[copy] = result.has_ended(row) ? 0 : sum;
  largest_ = std::max(largest_, std::abs(sum));
  add_to_moments(sum, 1 / static_cast<double>(++count_), mean_, variance_);
  return result.rewards[row] / std::sqrt(variance_ + epsilon);
}

/// Where rewards are rare their deviation is tiny, so the largest return bounds the gain (Lee et al., 2025).
void RewardShaper::scale(std::span<float> rewards) const {
  constexpr double most_return = 5;
  if (!replay_clip_ || largest_ == 0) return;
  const double gain = 1 / std::max(std::sqrt(variance_), largest_ / most_return);
  for (float& reward : rewards) reward = static_cast<float>(std::clamp(reward * gain, -*replay_clip_, *replay_clip_));
}

void RewardShaper::cut_episodes() { std::ranges::fill(returns_, 0); }

void RewardShaper::pool_statistics(const Team& team) {
  if (returns_.empty()) return;
  const auto ranks = static_cast<double>(team.size());
  std::array moments{mean_ / ranks, (variance_ + mean_ * mean_) / ranks, largest_ / ranks};
  team.sum(moments);
  largest_ = moments[2];
  mean_ = moments[0];
  variance_ = std::max(moments[1] - mean_ * mean_, 0.0);
}

void RewardShaper::persist(const Archive& archive) {
  if (returns_.empty()) return;
  archive.array("returns", returns_);
  archive.number("count", count_);
  archive.number("mean", mean_);
  archive.number("variance", variance_);
  if (replay_clip_) archive.number("largest", largest_);
}

}  // namespace knurl
