#include "envs/recording.hpp"

#include <algorithm>

namespace knurl {
namespace {

void extend(auto& list, const auto& more) { list.insert(list.end(), more.begin(), more.end()); }

}  // namespace

void Recording::append(const Recording& more) {
  extend(observations, more.observations);
  extend(masks, more.masks);
  extend(actions, more.actions);
  extend(rewards, more.rewards);
  episode_steps.push_back(std::ssize(more.rewards));
}

void Recorder::open(std::size_t copies) {
  ForwardingEnv::open(copies);
  latest_ = StepResult(spec(), copies).next;
  seeds_.resize(copies);
}

void Recorder::reset(std::span<const std::uint32_t> copies, std::span<const std::uint64_t> seeds,
                     Observations& observed) {
  ForwardingEnv::reset(copies, seeds, observed);
  for (std::size_t i = 0; i < copies.size(); ++i) {
    const auto take = [copy = copies[i]](const auto& from, auto& to, std::size_t width) {
      std::ranges::copy(row_of(from, copy, width), row_of(to, copy, width).begin());
    };
    take(observed.observations, latest_.observations, spec().observation.bytes());
    take(observed.masks, latest_.masks, spec().mask_bytes());
    by_seed_.erase(seeds_[copies[i]] = seeds[i]);
  }
}

void Recorder::step(std::span<const std::uint8_t> actions, StepResult& result) {
  ForwardingEnv::step(actions, result);
  for (std::size_t copy = 0; keeps_episodes_ && copy < seeds_.size(); ++copy) {
    Recording& episode = by_seed_[seeds_[copy]];
    spec().observation.append_numbers(&latest_.observations[copy * spec().observation.bytes()], episode.observations);
    extend(episode.masks, row_of(latest_.masks, copy, spec().mask_bytes()));
    spec().action.append_numbers(&actions[copy * spec().action.bytes()], episode.actions);
    episode.rewards.push_back(result.rewards[copy]);
  }
  latest_ = result.next;
}

void Recorder::keep(std::uint64_t seed) {
  if (const auto episode = by_seed_.extract(seed)) kept.append(episode.mapped());
}

}  // namespace knurl
