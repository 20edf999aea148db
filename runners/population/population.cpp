#include "runners/population/population.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/host.hpp"

namespace knurl::population {

template <class T>
T* Population::allocate(std::size_t count) {
  return static_cast<T*>(memory_.emplace_back(gpu.allocate(count * sizeof(T))).get());
}

Population::Population(const Gpu& on, std::vector<MemberPlan> members)
    : gpu(on), plans(std::move(members)), has_left_(plans.size()), present_(plans.size()) {
  std::size_t copies = 0;
  double bytes = 0;
  for (const MemberPlan& plan : plans) {
    first_copies_.push_back(std::exchange(copies, copies + plan.spaces.copies));
    launch_.copies_each = std::max(launch_.copies_each, static_cast<int>(plan.spaces.copies));
    launch_.row_bytes = std::max(launch_.row_bytes, plan.row_floats() * sizeof(float));
    bytes += plan.device_bytes();
  }
  // The host has it all too, for checkpoints.
  const char* key = plans.front().is_ppo ? "agent.rollout_steps" : "memory.capacity";
  const std::string what = fmt::format("a population of {} runs", plans.size());
  require_gpu_memory(gpu, key, what, bytes);
  require_memory(key, what, bytes);

  const EnvSpec& env = plans.front().env;
  launch_.is_ppo = plans.front().is_ppo;
  launch_.env = cuda_extension_of(plans.front().experiment.env);
  launch_.member_count = static_cast<int>(plans.size());
  const Staging::Place all = staging.take(plans.size() * sizeof(cuda::Member));
  members_ = {reinterpret_cast<cuda::Member*>(all.host), plans.size()};
  launch_.members = reinterpret_cast<const cuda::Member*>(all.device);
  states_ = staging.take(copies * env.state_bytes);
  KnurlBatch& batch = launch_.copies.batch;
  batch.size = sizeof(KnurlBatch);
  batch.copies = static_cast<std::uint32_t>(copies);
  batch.states = states_.device;
  batch.state_stride = env.state_bytes;
  batch.observations = allocate<std::byte>(copies * env.observation.bytes());
  batch.actions = allocate<std::byte>(copies * env.action.bytes());
  batch.rewards = allocate<float>(copies);
  for (std::uint8_t** flags :
       {&batch.terminated, &batch.truncated, &launch_.copies.is_stepping, &launch_.copies.is_resetting}) {
    *flags = allocate<std::uint8_t>(copies);
  }
  launch_.copies.seeds = allocate<std::uint64_t>(copies);
}

Staging::Place Population::states_of(std::size_t index) const {
  const std::size_t offset = first_copies_[index] * launch_.copies.batch.state_stride;
  return {states_.host + offset, states_.device + offset};
}

void Population::take_steps(std::size_t index, const cuda::Member& member) {
  std::unique_lock lock(mutex_);
  members_[index] = member;
  ++waiting_;
  const std::size_t before = launches_;
  launch_if_all_wait();
  launched_.wait(lock, [&] { return launches_ > before; });
  if (!error_.empty()) throw Error(error_);
}

void Population::leave(std::size_t index) {
  const std::scoped_lock lock(mutex_);
  if (has_left_[index]) return;
  has_left_[index] = true;
  members_[index] = {};
  --present_;
  launch_if_all_wait();
}

void Population::launch_if_all_wait() {
  if (waiting_ == 0 || waiting_ < present_) return;
  try {
    launch_.steps = std::ranges::max_element(members_, {}, &cuda::Member::steps_to_take)->steps_to_take;
    if (launches_ == 0) began_ = std::chrono::steady_clock::now();
    staging.upload();
    gpu.train(launch_);
    staging.download();
    ended_ = std::chrono::steady_clock::now();
  } catch (const std::exception& error) {
    error_ = error.what();
  }
  waiting_ = 0;
  ++launches_;
  launched_.notify_all();
}

}  // namespace knurl::population
