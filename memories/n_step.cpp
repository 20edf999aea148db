#include "memories/n_step.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace knurl {

NStepWindows::NStepWindows(const Spaces& spaces, Horizon horizon, Sink sink)
    : observation_bytes_(spaces.observation_size * size_of(spaces.observation_type)),
      mask_bytes_(spaces.mask_size()),
      action_size_(spaces.action_size()),
      horizon_(horizon),
      sink_(std::move(sink)),
      observations_(spaces.copies * horizon.n_step * observation_bytes_),
      masks_(horizon.keeps_masks ? spaces.copies * horizon.n_step * mask_bytes_ : 0),
      actions_(spaces.copies * horizon.n_step * action_size_),
      rewards_(spaces.copies * horizon.n_step),
      oldest_(spaces.copies),
      waiting_(spaces.copies),
      next_observations_(horizon.n_step > 1 ? spaces.copies * observation_bytes_ : 0),
      next_masks_(horizon.n_step > 1 ? spaces.copies * mask_bytes_ : 0) {}

void NStepWindows::add(const Transitions& step) {
  const auto* observations = static_cast<const std::uint8_t*>(step.observations.data());
  const auto* next_observations = static_cast<const std::uint8_t*>(step.next_observations.data());
  for (std::size_t copy = 0; copy < waiting_.size(); ++copy) {
    const std::size_t newest = slot(copy, waiting_[copy]++);
    if (horizon_.n_step > 1) {
      std::copy_n(observations + copy * observation_bytes_, observation_bytes_,
                  &observations_[newest * observation_bytes_]);
    }
    if (!masks_.empty()) std::copy_n(&step.masks[copy * mask_bytes_], mask_bytes_, &masks_[newest * mask_bytes_]);
    const std::size_t bytes = action_size_ * sizeof(float);
    std::memcpy(&actions_[newest * action_size_], &step.actions.bytes()[copy * bytes], bytes);
    rewards_[newest] = step.rewards[copy];

    const bool terminated = step.terminated[copy] != 0;
    const bool ended = terminated || step.truncated[copy] != 0;
    const std::int64_t keep = ended ? 0 : static_cast<std::int64_t>(horizon_.n_step) - 1;
    // A window of one step never waits, and so needs no copy of its observation.
    finish(copy, keep, horizon_.n_step > 1 ? observations_.data() : observations,
           {next_observations, step.next_masks.data(), terminated});
  }
  std::copy_n(next_observations, next_observations_.size(), next_observations_.data());
  std::copy_n(step.next_masks.data(), next_masks_.size(), next_masks_.data());
}

void NStepWindows::cut_episodes() {
  for (std::size_t copy = 0; copy < waiting_.size(); ++copy) {
    finish(copy, 0, observations_.data(), {next_observations_.data(), next_masks_.data(), false});
  }
}

void NStepWindows::finish(std::size_t copy, std::int64_t keep, const std::uint8_t* observations, const Sequel& sequel) {
  for (; waiting_[copy] > keep; --waiting_[copy], ++oldest_[copy]) {
    double reward = 0;
    double discount = 1;
    for (std::int64_t age = 0; age < waiting_[copy]; ++age, discount *= horizon_.gamma) {
      reward += discount * rewards_[slot(copy, age)];
    }
    const std::size_t first = slot(copy, 0);
    sink_({.observation = observations + first * observation_bytes_,
           .action = &actions_[first * action_size_],
           .reward = static_cast<float>(reward),
           .discount = sequel.terminated ? 0.0F : static_cast<float>(discount),
           .next_observation = sequel.observations + copy * observation_bytes_,
           .next_mask = sequel.masks + copy * mask_bytes_,
           .mask = masks_.empty() ? nullptr : &masks_[first * mask_bytes_]});
  }
}

void NStepWindows::persist(const Archive& archive) {
  archive.array("observations", observations_);
  if (!masks_.empty()) archive.masks("masks", masks_);
  archive.array("actions", actions_);
  archive.array("rewards", rewards_);
  archive.array("oldest", oldest_);
  archive.array("waiting", waiting_);
  archive.array("next_observations", next_observations_);
  archive.masks("next_masks", next_masks_);
}

}  // namespace knurl
