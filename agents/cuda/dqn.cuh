// DQN and Double DQN for one member, step for step as agents/dqn.cpp.
#pragma once

#include "agents/cuda/episodes.cuh"
#include "explorations/exploration.hpp"

namespace knurl::cuda {

struct Dqn {
  __device__ static std::int32_t& action_of(const Member& member, const Copies& all, int copy) {
    return static_cast<std::int32_t*>(const_cast<void*>(all.batch.actions))[member.episodes.first_copy + copy];
  }

  __device__ static ActionValues values_of(const Member& member, const float* outputs, int row) {
    return {std::span<const float>(gather(member, outputs, row), static_cast<std::size_t>(outputs_of(member.net)))};
  }

  /// By one thread, for each copy in turn.
  __device__ static void act(Member& member, const Copies& all, int copy, const float* outputs) {
    const ActionValues state = values_of(member, outputs, copy % tile_rows);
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

  __device__ static void learn(Member& member) {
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

  __device__ static void update(Member& member, double learning_rate) {
    const DqnState& own = member.dqn;
    const Table& table = member.table;
    const int size = observation_size(member);
    const auto held = static_cast<std::size_t>(std::min(*own.added, table.capacity));
    for (int i = 0; thread() == 0 && i < member.batch_rows; ++i) {
      member.batch[i] = static_cast<std::int32_t>(member.sampling->below(held));
    }

    const float each = 1 / static_cast<float>(member.batch_rows);
    float loss = 0;
    for (int first = 0; first < member.batch_rows; first += tile_rows) {
      const int rows = rows_from(first, member.batch_rows);
      const std::int32_t* drawn = member.batch + first;
      const auto next = [&](int row) { return table.next_observations + std::int64_t{drawn[row]} * size; };
      const bool has_row = thread() < rows;
      std::size_t best = 0;
      if (own.is_double) {
        const float* outputs = forward(member.net, rows, next);
        if (has_row) best = values_of(member, outputs, thread()).best();
      }
      float* outputs = forward(own.target, rows, next);
      float target = 0;
      if (has_row) {
        const ActionValues after = values_of(member, outputs, thread());
        target = Return{table.rewards[drawn[thread()]], table.discounts[drawn[thread()]]}.with(
            after.values[own.is_double ? best : after.best()]);
      }
      outputs =
          forward(member.net, rows, [&](int row) { return table.observations + std::int64_t{drawn[row]} * size; });
      if (has_row) {
        const std::int32_t action = static_cast<const std::int32_t*>(table.actions)[drawn[thread()]];
        const LossAt at = loss_of(member.loss, outputs[action * line + thread()] - target);
        for (int i = 0; i < outputs_of(member.net); ++i) {
          outputs[i * line + thread()] = i == action ? at.slope * each : 0;
        }
        loss += at.value * each;
      }
      backward(member.net, rows, outputs, first == 0);
    }
    const double total = block_sum(loss);
    if (thread() == 0) {
      check(member, total, Failure::loss);
      add_to(member.mean_loss, total);
    }
    take_step(member.net, member.optimizer, learning_rate);
    if (own.target_blend > 0) blend(own.target, member.net, own.target_blend);
  }
};

}  // namespace knurl::cuda
