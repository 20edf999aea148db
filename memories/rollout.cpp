#include "memories/rollout.hpp"

#include <algorithm>
#include <numeric>

namespace knurl {

Rollout::Rollout(const Spaces& spaces, Shape shape, Random random)
    : shape_(shape),
      copies_(spaces.copies),
      store_(spaces, shape.steps * copies_, shape.keeps_masks),
      ends_episode_(size()),
      copy_of_(size()),
      random_(random),
      later_(copies_),
      chain_(size()),
      order_((size() - 1) / shape.sequence_steps + 1) {
  std::iota(chain_.begin(), chain_.end(), 0);
  for (std::size_t row = 0; row < size(); ++row) copy_of_[row] = static_cast<std::int32_t>(row % copies_);
}

void Rollout::add(const Transitions& step, CopyList copies) {
  const std::size_t count = step.rewards.size();
  for (std::size_t i = 0; i < count; ++i) {
    const auto own = [&](ArrayView rows) {
      return static_cast<const std::uint8_t*>(rows.data()) + i * (rows.bytes().size() / count);
    };
    const std::size_t row = added_++ % size();
    store_.set(row, {.observation = own(step.observations),
                     .action = own(step.actions),
                     .reward = step.rewards[i],
                     .discount = step.terminated[i] != 0 ? 0 : static_cast<float>(shape_.gamma),
                     .next_observation = own(step.next_observations),
                     .next_mask = own(step.next_masks),
                     .mask = own(step.masks)});
    ends_episode_[row] = step.terminated[i] != 0 || step.truncated[i] != 0 ? 1 : 0;
    copy_of_[row] = static_cast<std::int32_t>(copy_at(copies, i));
  }
}

void Rollout::cut_episodes() {
  for_each_backwards([&](std::size_t row, const std::size_t* next) { ends_episode_[row] = next == nullptr ? 1 : 0; });
}

void Rollout::finish() {
  finished_at_ = added_;
  given_ = 0;
  if (shape_.sequence_steps == 1) return;
  const std::size_t oldest = added_ % size();
  std::ranges::sort(chain_, {},
                    [&](std::size_t row) { return std::pair(copy_of_[row], (row + size() - oldest) % size()); });
}

void Rollout::reserve(std::size_t rows) {
  drawn_.reserve(rows);
  starts_.reserve(rows);
}

void Rollout::sample(Columns& batch) {
  drawn_.resize(batch.rows());
  starts_.resize(batch.rows());
  const std::size_t sequences = batch.rows() / shape_.sequence_steps;
  for (std::size_t sequence = 0; sequence < sequences;
       ++sequence, given_ = given_ + 1 < order_.size() ? given_ + 1 : 0) {
    if (given_ == 0) {
      std::iota(order_.begin(), order_.end(), 0);
      random_.shuffle(order_);
    }
    std::size_t place = order_[given_] * shape_.sequence_steps;
    for (std::size_t i = sequence; i < batch.rows(); i += sequences, place = place + 1 < size() ? place + 1 : 0) {
      drawn_[i] = chain_[place];
      const bool follows = i >= sequences && place > 0 && ends_episode_[chain_[place - 1]] == 0 &&
                           copy_of_[chain_[place - 1]] == copy_of_[drawn_[i]];
      starts_[i] = follows ? 0 : 1;
      batch.set(i, store_.get(drawn_[i]));
    }
  }
}

void Rollout::persist(const Archive& archive) {
  // As steps of all copies, and the rows that are left over where they do not step together.
  for (const auto& [name, rows] : {std::pair("steps", &added_), std::pair("finished_at", &finished_at_)}) {
    auto steps = static_cast<std::int64_t>(*rows / copies_);
    auto rest = static_cast<std::int64_t>(archive.restoring() ? 0 : *rows % copies_);
    archive.number(name, steps);
    if (rest > 0 || archive.part(name).has("rest")) archive.part(name).number("rest", rest);
    *rows = static_cast<std::size_t>(steps) * copies_ + static_cast<std::size_t>(rest);
  }
  archive.ring("rows", store_.as_ring(added_));
  archive.array("ends_episode", ends_episode_);
  if (!archive.restoring() || archive.has("copies")) archive.array("copies", copy_of_);
  random_.persist(archive.part("random"));
}

}  // namespace knurl
