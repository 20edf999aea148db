#include "memories/frames.hpp"

#include <algorithm>
#include <cstring>

namespace knurl {
namespace {

constexpr std::size_t least_frame_bytes = 64;

std::size_t depth_of(const Spaces& spaces) { return spaces.observation_shape.front(); }

/// How much older than a row's newest frame one of its own, or of a later row's, can be. A row spans its stack and its
/// n steps, in each of which every copy adds at most two whole stacks.
std::size_t reach_of(const Spaces& spaces, Horizon horizon) {
  return (depth_of(spaces) + horizon.n_step + 2) * spaces.copies * 2 * depth_of(spaces);
}

std::size_t capacity_of(const Spaces& spaces, Horizon horizon, std::size_t rows) {
  return rows + rows / 32 + 2 * reach_of(spaces, horizon);
}

std::int64_t number_at(const std::uint8_t* numbers, std::size_t index) {
  std::int64_t number = 0;
  std::memcpy(&number, numbers + index * sizeof number, sizeof number);
  return number;
}

}  // namespace

bool FrameStore::suits(const Spaces& spaces) {
  return spaces.stacks_frames && spaces.observation_type == DType::uint8 && !spaces.observation_shape.empty() &&
         depth_of(spaces) > 1 && spaces.observation_size / depth_of(spaces) >= least_frame_bytes;
}

Spaces FrameStore::spaces_of_numbers(Spaces spaces) {
  spaces.observation_size = depth_of(spaces);
  spaces.observation_type = DType::int64;
  return spaces;
}

double FrameStore::bytes(const Spaces& spaces, Horizon horizon, std::size_t rows) {
  const std::size_t frame_bytes = spaces.observation_size / depth_of(spaces);
  return static_cast<double>(capacity_of(spaces, horizon, rows)) * static_cast<double>(frame_bytes);
}

FrameStore::FrameStore(const Spaces& spaces, Horizon horizon, std::size_t rows)
    : depth_(depth_of(spaces)),
      frame_bytes_(spaces.observation_size / depth_),
      reach_(reach_of(spaces, horizon)),
      capacity_(capacity_of(spaces, horizon, rows)),
      frames_(std::make_unique_for_overwrite<std::uint8_t[]>(capacity_ * frame_bytes_)),
      numbers_(spaces.copies * depth_),
      next_numbers_(numbers_.size(), -1) {}

Transitions FrameStore::add(Transitions step) {
  for (std::size_t first = 0; first < numbers_.size(); first += depth_) {
    const std::span now = std::span(numbers_).subspan(first, depth_);
    const std::span next = std::span(next_numbers_).subspan(first, depth_);
    number(&step.observations.as<std::uint8_t>()[first * frame_bytes_], next, now);
    number(&step.next_observations.as<std::uint8_t>()[first * frame_bytes_], now.subspan(1), next);
  }
  step.observations = numbers_;
  step.next_observations = next_numbers_;
  return step;
}

void FrameStore::number(const std::uint8_t* stack, std::span<const std::int64_t> likely,
                        std::span<std::int64_t> numbers) {
  const std::int64_t first_new = added_;
  for (std::size_t i = 0; i < depth_; ++i, stack += frame_bytes_) {
    const auto is_same = [&](std::int64_t known) {
      return known >= 0 && std::memcmp(frame(known), stack, frame_bytes_) == 0;
    };
    if (i < likely.size() && is_same(likely[i])) {
      numbers[i] = likely[i];
    } else {
      // An episode begins with copies of one frame. An older frame is never shared so, or it could be needed for ever.
      numbers[i] = added_ > first_new && is_same(added_ - 1) ? added_ - 1 : keep(stack);
    }
  }
}

std::int64_t FrameStore::keep(const std::uint8_t* bytes) {
  std::copy_n(bytes, frame_bytes_, frame(added_));
  return added_++;
}

bool FrameStore::holds(const Row& row) const {
  return static_cast<std::size_t>(added_ - number_at(row.next_observation, depth_ - 1)) + reach_ <= capacity_;
}

void FrameStore::stack(const std::uint8_t* numbers, std::uint8_t* out) const {
  for (std::size_t i = 0; i < depth_; ++i) out = std::copy_n(frame(number_at(numbers, i)), frame_bytes_, out);
}

void FrameStore::persist(const Archive& archive) {
  archive.number("added", added_);
  archive.array("numbers", next_numbers_);
  archive.ring("rows",
               {static_cast<std::size_t>(added_), capacity_, {{"frames", frames_.get(), DType::uint8, frame_bytes_}}});
}

}  // namespace knurl
