// What EnvDriver does around a step, for one member. It is a few numbers in a fixed order, so one thread does it.
#pragma once

#include "agents/cuda/net.cuh"
#include "agents/cuda/weights.cuh"
#include "envs/wrappers/moments.hpp"

namespace knurl::cuda {

__device__ inline void add_to(const Mean& mean, double value) {
  *mean.sum += value;
  ++*mean.count;
}

__device__ inline int observation_size(const Member& member) { return member.net.layers[0].inputs; }
__device__ inline const Scheduled& scheduled_at(const Member& member, std::int64_t step) {
  return member.scheduled[step - member.first_step];
}

__device__ inline void copy_floats(const float* from, int count, float* to) {
  for (int i = 0; i < count; ++i) to[i] = from[i];
}

__device__ inline void check(const Member& member, double value, Failure failure) {
  if (!std::isfinite(value) && *member.failure == Failure::none) *member.failure = failure;
}

/// From what the environment wrote for a copy to what the agent sees.
__device__ inline void show(const Member& member, const Copies& all, int copy, float* seen) {
  const Episodes& own = member.episodes;
  const int size = observation_size(member);
  const float* raw = static_cast<const float*>(all.batch.observations) + std::int64_t{own.first_copy + copy} * size;
  const double share = own.seen != nullptr ? 1 / static_cast<double>(++*own.seen) : 0;
  for (int i = 0; i < size; ++i) {
    check(member, raw[i], Failure::observation);
    if (own.seen != nullptr) add_to_moments(raw[i], share, own.mean[i], own.variance[i]);
    seen[copy * size + i] =
        own.seen != nullptr ? in_deviations(raw[i], own.mean[i], own.variance[i], own.epsilon, own.clip) : raw[i];
  }
}

/// Takes the first observations of the copies that have been reset, and says whether the copies are to step.
__device__ inline void begin_step(const Member& member, const Copies& all, bool steps) {
  const Episodes& own = member.episodes;
  for (int copy = 0; copy < own.copies; ++copy) {
    if (all.is_resetting[own.first_copy + copy] != 0) show(member, all, copy, own.observations);
    all.is_resetting[own.first_copy + copy] = 0;
    all.is_stepping[own.first_copy + copy] = steps ? 1 : 0;
  }
}

/// One copy's, in the agent's terms.
struct Transition {
  int copy;
  const float* observation;
  float reward;
  const float* next_observation;
  bool is_terminated;
  bool ends;
};

/// Calls `keep` with each copy's transition, and asks for the resets.
template <class Keep>
__device__ void end_step(const Member& member, const Copies& all, const Keep& keep) {
  const Episodes& own = member.episodes;
  const int size = observation_size(member);
  for (int copy = 0, place = own.first_copy; copy < own.copies; ++copy, ++place) {
    const float reward = all.batch.rewards[place];
    check(member, reward, Failure::reward);
    show(member, all, copy, own.next_observations);
    own.returns[copy] += reward;
    const bool is_cut = ++own.lengths[copy] == own.most_steps || all.batch.truncated[place] != 0;
    const bool is_terminated = all.batch.terminated[place] != 0;
    keep(Transition{copy, own.observations + copy * size, reward, own.next_observations + copy * size, is_terminated,
                    is_cut || is_terminated});
    copy_floats(own.next_observations + copy * size, size, own.observations + copy * size);
    if (!is_cut && !is_terminated) continue;
    ++*own.ended;
    add_to(own.mean_return, own.returns[copy]);
    add_to(own.mean_length, static_cast<double>(own.lengths[copy]));
    own.returns[copy] = 0;
    own.lengths[copy] = 0;
    all.seeds[place] = episode_seed(*own.seeds, static_cast<std::size_t>(copy), own.started[copy]++);
    all.is_resetting[place] = 1;
  }
  *member.steps += own.copies;
}

__device__ inline void set_row(const Member& member, std::int64_t row, const float* observation, Return step,
                               const float* next_observation) {
  const int size = observation_size(member);
  copy_floats(observation, size, member.table.observations + row * size);
  copy_floats(next_observation, size, member.table.next_observations + row * size);
  member.table.rewards[row] = step.reward;
  member.table.discounts[row] = step.discount;
}

}  // namespace knurl::cuda
