#include "memories/rollout.hpp"

#include <algorithm>
#include <numeric>

namespace knurl {

Rollout::Rollout(const Spaces& spaces, Shape shape, Random random)
    : shape_(shape),
      copies_(spaces.copies),
      store_(spaces, shape.steps * copies_, shape.keeps_masks),
      ends_episode_(size()),
      random_(random),
      order_(size()) {}

void Rollout::add(const Transitions& step) {
  const std::size_t first = first_slot(steps_++);
  const auto row_of = [&](ArrayView rows, std::size_t copy) {
    return static_cast<const std::uint8_t*>(rows.data()) + copy * (rows.bytes().size() / copies_);
  };
  for (std::size_t copy = 0; copy < copies_; ++copy) {
    store_.set(first + copy, {.observation = row_of(step.observations, copy),
                              .action = row_of(step.actions, copy),
                              .reward = step.rewards[copy],
                              .discount = step.terminated[copy] != 0 ? 0 : static_cast<float>(shape_.gamma),
                              .next_observation = row_of(step.next_observations, copy),
                              .next_mask = row_of(step.next_masks, copy),
                              .mask = row_of(step.masks, copy)});
    ends_episode_[first + copy] = step.terminated[copy] != 0 || step.truncated[copy] != 0 ? 1 : 0;
  }
}

void Rollout::cut_episodes() {
  if (steps_ > 0) std::fill_n(&ends_episode_[first_slot(steps_ - 1)], copies_, 1);
}

void Rollout::finish() {
  finished_at_ = steps_;
  given_ = 0;
}

void Rollout::sample(Columns& batch) {
  drawn_.resize(batch.rows());
  for (std::size_t i = 0; i < batch.rows(); ++i, given_ = given_ + 1 < size() ? given_ + 1 : 0) {
    if (given_ == 0) {
      std::iota(order_.begin(), order_.end(), 0);
      random_.shuffle(order_);
    }
    drawn_[i] = order_[given_];
    batch.set(i, store_.get(drawn_[i]));
  }
}

void Rollout::persist(const Archive& archive) {
  archive.number("steps", steps_);
  archive.number("finished_at", finished_at_);
  archive.ring("rows", store_.as_ring(static_cast<std::size_t>(steps_) * copies_));
  archive.array("ends_episode", ends_episode_);
  random_.persist(archive.part("random"));
}

}  // namespace knurl
