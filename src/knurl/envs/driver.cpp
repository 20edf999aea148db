#include "knurl/envs/driver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "knurl/core/error.hpp"

namespace knurl {

EnvDriver::EnvDriver(std::unique_ptr<Env> env, std::size_t copies, std::int64_t max_episode_steps)
    : env_(std::move(env)),
      max_episode_steps_(max_episode_steps),
      observation_size_(spec().observation_size()),
      own_actions_(copies),
      lengths_(copies),
      returns_(copies),
      episodes_started_(copies) {
  env_->open(copies);
  current_.observations.resize(copies * spec().observation_bytes());
  current_.masks.resize(copies * spec().mask_bytes());
  previous_ = result_.next = current_;
  result_.rewards.resize(copies);
  result_.terminated.resize(copies);
  result_.truncated.resize(copies);
  result_.info.resize(copies * spec().info_names.size());
  ended_.reserve(copies);
  pending_copies_.reserve(copies);
  pending_seeds_.reserve(copies);
}

std::size_t EnvDriver::bytes_per_copy(const EnvSpec& spec) {
  return spec.state_bytes + 3 * (spec.observation_bytes() + spec.mask_bytes());
}

void EnvDriver::start(const Random& seeds) {
  seeds_ = seeds;
  std::ranges::fill(episodes_started_, 0);
  reset_all();
}

void EnvDriver::step(std::span<const std::int32_t> actions) {
  const std::int32_t first_action = spec().action_start;
  std::ranges::transform(actions, own_actions_.begin(), [=](std::int32_t action) { return action + first_action; });
  std::ranges::fill(result_.rewards, 0);
  std::ranges::fill(result_.info, 0);
  std::ranges::fill(result_.terminated, 0);
  std::ranges::fill(result_.truncated, 0);
  env_->step(own_actions_, result_);
  std::swap(previous_, current_);
  current_ = result_.next;

  ended_.clear();
  for (std::size_t copy = 0; copy < copies(); ++copy) {
    const float reward = result_.rewards[copy];
    if (!std::isfinite(reward)) throw Error(fmt::format("{} gave a reward of {} in copy {}", spec().id, reward, copy));
    check_sight(result_.next, copy, result_.terminated[copy] == 0);
    returns_[copy] += reward;
    if (++lengths_[copy] == max_episode_steps_) result_.truncated[copy] = 1;
    if (result_.terminated[copy] != 0 || result_.truncated[copy] != 0) {
      ended_.push_back({copy, returns_[copy], lengths_[copy]});
      pending_copies_.push_back(static_cast<std::uint32_t>(copy));
    }
  }
  if (!pending_copies_.empty()) reset_pending();
}

void EnvDriver::persist(const Archive& archive) {
  seeds_.persist(archive.part("seeds"));
  archive.array("episodes_started", episodes_started_);
  if (spec().plain_state) {
    env_->persist(archive);
    archive.array("observations", current_.observations);
    archive.array("masks", current_.masks);
    archive.array("lengths", lengths_);
    archive.array("returns", returns_);
  } else if (archive.restoring()) {
    reset_all();
  }
}

void EnvDriver::reset_all() {
  pending_copies_.resize(copies());
  std::iota(pending_copies_.begin(), pending_copies_.end(), 0);
  reset_pending();
}

void EnvDriver::reset_pending() {
  pending_seeds_.clear();
  for (const std::uint32_t copy : pending_copies_) {
    pending_seeds_.push_back(seeds_.branch(copy).branch(static_cast<std::uint64_t>(episodes_started_[copy]++)).next());
    lengths_[copy] = 0;
    returns_[copy] = 0;
  }
  env_->reset(pending_copies_, pending_seeds_, current_);
  for (const std::uint32_t copy : pending_copies_) check_sight(current_, copy, true);
  pending_copies_.clear();
}

void EnvDriver::check_sight(const Sight& sight, std::size_t copy, bool live) const {
  const EnvSpec& about = spec();
  if (about.observation_type == DType::float32) {
    const auto row = observations(sight).as<float>().subspan(copy * observation_size_, observation_size_);
    const auto bad = std::ranges::find_if_not(row, [](float value) { return std::isfinite(value); });
    if (bad != row.end()) {
      throw Error(
          fmt::format("{} gave an observation of {} at index {} in copy {}", about.id, *bad, bad - row.begin(), copy));
    }
  }
  if (about.has_masks && live) {
    const auto mask = std::span(sight.masks).subspan(copy * about.action_count, about.action_count);
    if (std::ranges::all_of(mask, [](std::uint8_t legal) { return legal == 0; })) {
      throw Error(
          fmt::format("{} gave a mask with no legal action in copy {}, which has not terminated", about.id, copy));
    }
  }
}

}  // namespace knurl
