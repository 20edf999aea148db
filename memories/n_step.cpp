#include "memories/n_step.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "memories/returns.hpp"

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

void NStepWindows::add(const Transitions& step, CopyList copies) {
  for (std::size_t row = 0; row < step.rewards.size(); ++row) {
    const std::size_t copy = copy_at(copies, row);
    const std::size_t newest = slot(copy, waiting_[copy]++);
    const auto* observation = static_cast<const std::uint8_t*>(step.observations.data()) + row * observation_bytes_;
    const Sequel sequel{static_cast<const std::uint8_t*>(step.next_observations.data()) + row * observation_bytes_,
                        step.next_masks.data() + row * mask_bytes_, step.terminated[row] != 0};
    // A window of one step never waits, and so needs no copies.
    if (horizon_.n_step > 1) {
      std::copy_n(std::exchange(observation, nullptr), observation_bytes_, &observations_[newest * observation_bytes_]);
      std::copy_n(sequel.observation, observation_bytes_, &next_observations_[copy * observation_bytes_]);
      std::copy_n(sequel.mask, mask_bytes_, next_masks_.data() + copy * mask_bytes_);
    }
    if (!masks_.empty()) std::copy_n(&step.masks[row * mask_bytes_], mask_bytes_, &masks_[newest * mask_bytes_]);
    const std::size_t bytes = action_size_ * sizeof(float);
    std::memcpy(&actions_[newest * action_size_], &step.actions.bytes()[row * bytes], bytes);
    rewards_[newest] = step.rewards[row];

    const bool ended = sequel.terminated || step.truncated[row] != 0;
    finish(copy, ended ? 0 : static_cast<std::int64_t>(horizon_.n_step) - 1, observation, sequel);
  }
}

void NStepWindows::cut_episodes() {
  for (std::size_t copy = 0; horizon_.n_step > 1 && copy < waiting_.size(); ++copy) {
    finish(copy, 0, nullptr,
           {&next_observations_[copy * observation_bytes_], next_masks_.data() + copy * mask_bytes_, false});
  }
}

void NStepWindows::finish(std::size_t copy, std::int64_t keep, const std::uint8_t* only, const Sequel& sequel) {
  for (; waiting_[copy] > keep; --waiting_[copy], ++oldest_[copy]) {
    const auto [reward, discount] = n_step_return(waiting_[copy], horizon_.gamma, sequel.terminated,
                                                  [&](std::int64_t age) { return rewards_[slot(copy, age)]; });
    const std::size_t first = slot(copy, 0);
    sink_({.observation = only != nullptr ? only : &observations_[first * observation_bytes_],
           .action = &actions_[first * action_size_],
           .reward = reward,
           .discount = discount,
           .next_observation = sequel.observation,
           .next_mask = sequel.mask,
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
