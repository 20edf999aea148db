#include "memories/rollout.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace knurl {

Rollout::Rollout(const Spaces& spaces, Shape shape, Random random)
    : shape_(shape),
      copies_(spaces.copies),
      store_(spaces, shape.steps * copies_),
      ends_episode_(size()),
      random_(random),
      returns_(size()),
      order_(size()) {}

void Rollout::add(const Transitions& step) {
  const std::size_t first = first_slot(steps_++);
  const auto row_of = [&](ArrayView rows, std::size_t copy) {
    return static_cast<const std::uint8_t*>(rows.data()) + copy * (rows.bytes().size() / copies_);
  };
  for (std::size_t copy = 0; copy < copies_; ++copy) {
    store_.set(first + copy, {.observation = row_of(step.observations, copy),
                              .action = step.actions[copy],
                              .reward = step.rewards[copy],
                              .discount = step.terminated[copy] != 0 ? 0 : static_cast<float>(shape_.gamma),
                              .next_observation = row_of(step.next_observations, copy),
                              .next_mask = row_of(step.next_masks, copy)});
    ends_episode_[first + copy] = step.terminated[copy] != 0 || step.truncated[copy] != 0 ? 1 : 0;
  }
}

void Rollout::cut_episodes() {
  if (steps_ > 0) std::fill_n(&ends_episode_[first_slot(steps_ - 1)], copies_, 1);
}

void Rollout::finish(std::span<const float> next_values) {
  for (std::int64_t step = steps_ - 1; step >= steps_ - static_cast<std::int64_t>(shape_.steps); --step) {
    for (std::size_t copy = 0; copy < copies_; ++copy) {
      const std::size_t slot = first_slot(step) + copy;
      float rest = next_values[slot];
      if (step + 1 < steps_ && ends_episode_[slot] == 0) {
        rest = std::lerp(rest, returns_[first_slot(step + 1) + copy], static_cast<float>(shape_.lambda));
      }
      const Row row = store_.get(slot);
      returns_[slot] = row.discount == 0 ? row.reward : row.reward + row.discount * rest;
    }
  }
  finished_at_ = steps_;
  given_ = 0;
}

void Rollout::sample(Columns& batch) {
  for (std::size_t i = 0; i < batch.rows(); ++i, given_ = (given_ + 1) % size()) {
    if (given_ == 0) {
      std::iota(order_.begin(), order_.end(), 0);
      random_.shuffle(order_);
    }
    Row row = store_.get(order_[given_]);
    row.reward = returns_[order_[given_]];
    row.discount = 0;
    batch.set(i, row);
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
