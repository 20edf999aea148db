#include "memories/columns.hpp"

#include <algorithm>
#include <cstring>

namespace knurl {

Columns::Columns(const Spaces& spaces, std::size_t rows, bool keeps_masks)
    : rows_(rows),
      type_(spaces.observation_type),
      observation_size_(spaces.observation_size),
      observation_bytes_(observation_size_ * size_of(type_)),
      mask_bytes_(spaces.mask_size()),
      action_type_(action_type(spaces)),
      action_bytes_(action_bytes(spaces)),
      observations_(std::make_unique_for_overwrite<std::uint8_t[]>(rows * observation_bytes_)),
      actions_(std::make_unique_for_overwrite<std::uint8_t[]>(rows * action_bytes_)),
      rewards_(std::make_unique_for_overwrite<float[]>(rows)),
      discounts_(std::make_unique_for_overwrite<float[]>(rows)),
      next_observations_(std::make_unique_for_overwrite<std::uint8_t[]>(rows * observation_bytes_)),
      next_masks_(std::make_unique_for_overwrite<std::uint8_t[]>(rows * mask_bytes_)),
      masks_(keeps_masks && mask_bytes_ > 0 ? std::make_unique_for_overwrite<std::uint8_t[]>(rows * mask_bytes_)
                                            : nullptr) {}

double Columns::row_bytes(const Spaces& spaces, bool keeps_masks) {
  const std::size_t observation = spaces.observation_size * size_of(spaces.observation_type);
  return static_cast<double>(2 * observation + (keeps_masks ? 2 : 1) * spaces.mask_size() + action_bytes(spaces) +
                             2 * sizeof(float));
}

Row Columns::get(std::size_t index) const {
  return {.observation = observation(index),
          .action = &actions_[index * action_bytes_],
          .reward = rewards_[index],
          .discount = discounts_[index],
          .next_observation = next_observation(index),
          .next_mask = mask_bytes_ > 0 ? next_masks_.get() + index * mask_bytes_ : nullptr,
          .mask = masks_ ? masks_.get() + index * mask_bytes_ : nullptr};
}

void Columns::prefetch(std::size_t index) const {
  __builtin_prefetch(observation(index));
  __builtin_prefetch(&actions_[index * action_bytes_]);
  __builtin_prefetch(&rewards_[index]);
  __builtin_prefetch(&discounts_[index]);
  __builtin_prefetch(next_observation(index));
}

void Columns::set(std::size_t index, const Row& row) {
  if (row.observation != nullptr) {
    std::copy_n(row.observation, observation_bytes_, observation(index));
    std::copy_n(row.next_observation, observation_bytes_, next_observation(index));
  }
  // A constant size, the usual one, is copied without a call.
  std::uint8_t* action = &actions_[index * action_bytes_];
  action_bytes_ == sizeof(float) ? std::memcpy(action, row.action, sizeof(float))
                                 : std::memcpy(action, row.action, action_bytes_);
  rewards_[index] = row.reward;
  discounts_[index] = row.discount;
  std::copy_n(row.next_mask, mask_bytes_, next_masks_.get() + index * mask_bytes_);
  if (masks_) std::copy_n(row.mask, mask_bytes_, masks_.get() + index * mask_bytes_);
}

Ring Columns::as_ring(std::size_t added) {
  Ring ring{added,
            rows_,
            {{"observations", observations_.get(), type_, observation_size_},
             {"actions", actions_.get(), action_type_, action_bytes_ / sizeof(float)},
             {"rewards", rewards_.get(), DType::float32, 1},
             {"discounts", discounts_.get(), DType::float32, 1},
             {"next_observations", next_observations_.get(), type_, observation_size_},
             {"next_masks", next_masks_.get(), DType::uint8, mask_bytes_}}};
  if (masks_) ring.columns.push_back({"masks", masks_.get(), DType::uint8, mask_bytes_});
  return ring;
}

}  // namespace knurl
