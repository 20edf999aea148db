// DQN and Double DQN for one member, step for step as agents/dqn.cpp.
#pragma once

#include "agents/cuda/episodes.cuh"
#include "explorations/exploration.hpp"

namespace knurl::cuda {

struct Dqn {
  /// On each multiprocessor. With more, they would be short of registers.
  static constexpr int blocks_at_once = 4;

  __device__ static std::int32_t& action_of(const Member& member, const Copies& all, int copy) {
    return static_cast<std::int32_t*>(const_cast<void*>(all.batch.actions))[member.episodes.first_copy + copy];
  }

  __device__ static ActionValues values_of(const Net& net, int row) {
    return {std::span<const float>(outputs_at(net, row), static_cast<std::size_t>(outputs_of(net)))};
  }

  /// By one thread, for each copy in turn.
  __device__ static void act(const Member& member, const Copies& all, int copy, int row) {
    const ActionValues state = values_of(member.net, row);
    for (const float value : state.values) check(member, value, Failure::output);
    add_to(member.dqn.q_value, state.values[state.best()]);
    const double epsilon = scheduled_at(member, *member.steps).epsilon;
    action_of(member, all, copy) = static_cast<std::int32_t>(
        member.dqn.is_greedy ? state.best() : epsilon_greedy(state, epsilon, *member.dqn.exploration));
  }

  /// Likewise.
  __device__ static void observe(const Member& member, const Copies& all, const Transition& step) {
    const DqnState& own = member.dqn;
    const int size = observation_size(member);
    std::int64_t& waiting = own.waiting[step.copy];
    const auto slot = [&](std::int64_t age) {
      return step.copy * own.n_step + (own.oldest[step.copy] + age) % own.n_step;
    };
    const std::int64_t newest = slot(waiting++);
    copy_floats(step.observation, size, own.observations + newest * size);
    if (own.n_step > 1) copy_floats(step.next_observation, size, own.next_observations + step.copy * size);
    own.actions[newest] = action_of(member, all, step.copy);
    own.rewards[newest] = step.reward;
    for (; waiting > (step.ends ? 0 : own.n_step - 1); --waiting, ++own.oldest[step.copy]) {
      const Return sum = n_step_return(waiting, member.gamma, step.is_terminated,
                                       [&](std::int64_t age) { return own.rewards[slot(age)]; });
      const std::int64_t row = (*own.added)++ % member.table.capacity;
      set_row(member, row, own.observations + slot(0) * size, sum, step.next_observation);
      static_cast<std::int32_t*>(member.table.actions)[row] = own.actions[slot(0)];
    }
  }

  __device__ static void learn(const Member& member) {
    const DqnState& own = member.dqn;
    for (std::int64_t step = *member.steps - member.episodes.copies + 1; step <= *member.steps; ++step) {
      if (own.target_blend == 0 && step % own.target_sync_steps == 0) sync_target(member);
      if (step <= own.warmup_steps || step % own.learn_every_steps != 0 || *own.added == 0) continue;
      for (std::int64_t left = own.updates_per_learn; left > 0; --left) {
        update(member, scheduled_at(member, step).learning_rate);
      }
    }
  }

 private:
  __device__ static void sync_target(const Member& member) {
    blend(member.dqn.target, member.net, 1);
    if (thread() != 0) return;
    ++*member.dqn.target_syncs;
    *member.dqn.updates_at_sync = *member.net.updates;
  }

  __device__ static void update(const Member& member, double learning_rate) {
    const DqnState& own = member.dqn;
    const Table& table = member.table;
    const int size = observation_size(member);
    const auto held = static_cast<std::size_t>(std::min(*own.added, table.capacity));
    const float each = 1 / static_cast<float>(member.batch_rows);
    const int row = own_row();
    float loss = 0;
    prefetch_array(member.net, member.net.values);
    prefetch_array(own.target, own.target.values);
    for (int first = 0; first < member.batch_rows; first += block_rows()) {
      const int rows = rows_from(first, member.batch_rows);
      const bool has_row = row < rows;
      const std::size_t drawn = has_row ? member.sampling->after(first + row).below(held) : 0;
      const float* observation = has_row ? table.observations + drawn * size : nullptr;
      const float* next = has_row ? table.next_observations + drawn * size : nullptr;
      const Return step{table.rewards[drawn], table.discounts[drawn]};
      const std::int32_t action = static_cast<const std::int32_t*>(table.actions)[drawn];
      prefetch(table.observations + drawn * size);
      prefetch(table.next_observations + drawn * size);

      std::size_t best = 0;
      if (own.is_double) {
        forward(member.net, rows, next);
        if (has_row) best = values_of(member.net, row).best();
      }
      forward(own.target, rows, next);
      float target = 0;
      if (has_row) {
        const ActionValues after = values_of(own.target, row);
        target = step.with(after.values[own.is_double ? best : after.best()]);
      }
      forward(member.net, rows, observation);
      if (has_row) {
        float* outputs = outputs_at(member.net, row);
        const LossAt at = loss_of(member.loss, outputs[action] - target);
        for (int i = 0; i < outputs_of(member.net); ++i) outputs[i] = i == action ? at.slope * each : 0;
        loss += at.value * each;
      }
      prefetch_array(member.net, member.net.first_moment);
      prefetch_array(member.net, member.net.second_moment);
      backward(member.net, rows, first == 0);
    }
    const double total = block_sum(loss);
    if (thread() == 0) {
      check(member, total, Failure::loss);
      add_to(member.mean_loss, total);
      *member.sampling = member.sampling->after(member.batch_rows);
    }
    take_step(member.net, member.optimizer, learning_rate);
    if (own.target_blend > 0) blend(own.target, member.net, own.target_blend);
  }
};

}  // namespace knurl::cuda
