// PPO for one member, step for step as agents/ppo.cpp. Its rollout has a row for each copy at each step.
#pragma once

#include "agents/cuda/episodes.cuh"
#include "agents/policy_row.hpp"

namespace knurl::cuda {

struct Ppo {
  /// As for Dqn.
  static constexpr int blocks_at_once = 3;

  /// By one thread, for each copy in turn.
  __device__ static void act(const Member& member, const Copies& all, int copy, int row) {
    const PpoState& own = member.ppo;
    const PolicyRow policy = policy_of(member, row);
    for (int i = 0; i < outputs_of(member.net); ++i) check(member, policy.outputs[i], Failure::output);
    float* normals = own.normals + copy * own.boxes;
    float* action = own.drawn + copy * own.elements;
    own.noise->fill_normal(std::span<float>(normals, static_cast<std::size_t>(own.boxes)));
    policy.sample(normals, *own.policy, action);
    void* actions = const_cast<void*>(all.batch.actions);
    const int place = member.episodes.first_copy + copy;
    if (own.boxes == 0) static_cast<std::int32_t*>(actions)[place] = static_cast<std::int32_t>(action[0]);
    for (int i = 0; i < own.boxes; ++i) {
      static_cast<float*>(actions)[place * own.boxes + i] = in_own_units(own.action[i], action[i]);
    }
  }

  /// Likewise.
  __device__ static void observe(const Member& member, const Copies& /*all*/, const Transition& step) {
    const PpoState& own = member.ppo;
    const std::int64_t row = *own.rollout_step % own.rollout_steps * member.episodes.copies + step.copy;
    set_row(member, row, step.observation, {step.reward, step.is_terminated ? 0 : static_cast<float>(member.gamma)},
            step.next_observation);
    copy_floats(own.drawn + step.copy * own.elements, own.elements, action_in(member, row));
    own.ends_episode[row] = step.ends ? 1 : 0;
    if (step.copy + 1 == member.episodes.copies) ++*own.rollout_step;
  }

  __device__ static void learn(const Member& member) {
    const PpoState& own = member.ppo;
    if (*own.rollout_step - *own.finished_at < own.rollout_steps) return;
    evaluate_rollout(member);
    estimate_advantages(member);
    if (thread() == 0) *own.finished_at = *own.rollout_step;
    for (std::int64_t number = 0; number < own.minibatches && update(member, number);) ++number;
  }

 private:
  __device__ static float* action_in(const Member& member, std::int64_t row) {
    return static_cast<float*>(member.table.actions) + row * member.ppo.elements;
  }

  /// It has the outputs' log chances, their chances, the deviations and then the outputs' gradient.
  __device__ static float* room_at(const Member& member, int row) {
    return row_at(member.net, row) + member.ppo.room_at;
  }

  __device__ static PolicyRow policy_of(const Member& member, int row) {
    const PpoState& own = member.ppo;
    const int width = outputs_of(member.net);
    float* room = room_at(member, row);
    const float* log_deviations = own.deviations.values + own.deviations.layers[0].biases_at();
    for (int i = 0; i < own.boxes; ++i) room[2 * width + i] = std::exp(log_deviations[i]);
    const PolicyRow policy{std::span<const ActionElement>(own.action, static_cast<std::size_t>(own.elements)),
                           log_deviations,
                           room + 2 * width,
                           outputs_at(member.net, row),
                           room,
                           room + width};
    policy.read(nullptr);
    return policy;
  }

  /// It leaves the value of each row's next observation in `returns`.
  __device__ static void evaluate_rollout(const Member& member) {
    const PpoState& own = member.ppo;
    const int size = observation_size(member);
    const Moments moments = *own.return_moments;
    for (std::int64_t first = 0; first < member.table.capacity; first += block_rows()) {
      const int rows = rows_from(first, member.table.capacity);
      const bool has_row = own_row() < rows;
      const std::int64_t row = first + own_row();
      const auto run = [&](const Net& net, const float* column) {
        forward(net, rows, has_row ? column + row * size : nullptr);
      };
      const auto value = [&] {
        return static_cast<float>(moments[0] + deviation_of(moments) * *outputs_at(own.critic, own_row()));
      };
      run(member.net, member.table.observations);
      if (has_row) {
        own.old_log_probabilities[row] = policy_of(member, own_row()).log_probability(action_in(member, row));
      }
      run(own.critic, member.table.observations);
      if (has_row) own.values[row] = value();
      run(own.critic, member.table.next_observations);
      if (has_row) own.returns[row] = value();
    }
    __syncthreads();
  }

  __device__ static Moments moments_of(const float* numbers, std::int64_t count) {
    double sum = 0;
    for (std::int64_t i = thread(); i < count; i += threads()) sum += numbers[i];
    const double mean = block_sum(sum) / static_cast<double>(count);
    sum = 0;
    for (std::int64_t i = thread(); i < count; i += threads()) sum += (numbers[i] - mean) * (numbers[i] - mean);
    return {mean, block_sum(sum) / static_cast<double>(count)};
  }

  __device__ static void estimate_advantages(const Member& member) {
    const PpoState& own = member.ppo;
    const Table& table = member.table;
    const int copies = member.episodes.copies;
    for (int copy = thread(); copy < copies; copy += threads()) {
      for (std::int64_t row = table.capacity - copies + copy; row >= 0; row -= copies) {
        const bool goes_on = row + copies < table.capacity && own.ends_episode[row] == 0;
        own.returns[row] = lambda_return({table.rewards[row], table.discounts[row]}, own.returns[row],
                                         goes_on ? own.returns + row + copies : nullptr, own.lambda);
        own.advantages[row] = own.returns[row] - own.values[row];
      }
    }
    __syncthreads();
    const Moments of_advantages = moments_of(own.advantages, table.capacity);
    const Moments of_returns = moments_of(own.returns, table.capacity);
    if (thread() == 0) {
      add_to(own.value, of_returns[0] - of_advantages[0]);
      if (of_returns[1] > 0) add_to(own.explained_variance, 1 - of_advantages[1] / of_returns[1]);
      *own.return_moments = with_rollout(*own.return_moments, of_returns, ++*own.rollouts);
    }
    __syncthreads();
    const Moments running = *own.return_moments;
    for (std::int64_t row = thread(); row < table.capacity; row += threads()) {
      own.advantages[row] = static_cast<float>((own.advantages[row] - of_advantages[0]) / deviation_of(of_advantages));
      own.returns[row] = static_cast<float>((own.returns[row] - running[0]) / deviation_of(running));
    }
  }

  /// No row comes again until all have come.
  __device__ static void draw_batch(const Member& member, std::int64_t number) {
    const auto capacity = static_cast<int>(member.table.capacity);
    std::span<std::int32_t> order(member.ppo.order, static_cast<std::size_t>(capacity));
    for (int drawn = 0; drawn < member.batch_rows;) {
      const auto place = static_cast<int>((number * member.batch_rows + drawn) % capacity);
      if (place == 0) {
        for (int row = thread(); row < capacity; row += threads()) order[row] = row;
        __syncthreads();
        if (thread() == 0) member.sampling->shuffle(order);
        __syncthreads();
      }
      const int count = std::min(member.batch_rows - drawn, capacity - place);
      for (int i = thread(); i < count; i += threads()) member.ppo.batch[drawn + i] = order[place + i];
      __syncthreads();
      drawn += count;
    }
  }

  /// Returns false, and changes no weight, once the policy has moved too far.
  __device__ static bool update(const Member& member, std::int64_t number) {
    const PpoState& own = member.ppo;
    const Scheduled& now = scheduled_at(member, *member.steps);
    const int size = observation_size(member);
    const int width = outputs_of(member.net);
    const float each = 1 / static_cast<float>(member.batch_rows);
    draw_batch(member, number);

    float policy_loss = 0;
    float entropy = 0;
    float kl = 0;
    float clipped = 0;
    float value_loss = 0;
    for (int first = 0; first < member.batch_rows; first += block_rows()) {
      const int rows = rows_from(first, member.batch_rows);
      const std::int64_t row = own_row() < rows ? own.batch[first + own_row()] : -1;
      const float* observation = row >= 0 ? member.table.observations + row * size : nullptr;
      forward(member.net, rows, observation);
      if (row >= 0) {
        const PolicyRow policy = policy_of(member, own_row());
        const PpoRow terms(policy.log_probability(action_in(member, row)), own.old_log_probabilities[row],
                           own.advantages[row], now.clip);
        // A Box has no chances, so their room takes the gradient of its log deviations.
        float* gradient = room_at(member, own_row()) + 3 * width;
        for (int i = 0; i < own.boxes; ++i) policy.chances[i] = 0;
        policy.backward(action_in(member, row), {terms.surrogate.slope * each, -now.entropy_weight * each}, gradient,
                        policy.chances);
        copy_floats(gradient, width, outputs_at(member.net, own_row()));
        policy_loss += terms.surrogate.value * each;
        entropy += policy.entropy() * each;
        kl += terms.kl * each;
        clipped += terms.is_clipped ? each : 0;
      }
      backward(member.net, rows, first == 0);
      for (int box = thread(); box < own.boxes; box += threads()) {
        float sum = 0;
        for (int i = 0; i < rows; ++i) sum += room_at(member, i)[width + box];
        float& total = own.deviations.gradient[own.deviations.layers[0].biases_at() + box];
        total = first == 0 ? sum : total + sum;
      }
      forward(own.critic, rows, observation);
      if (row >= 0) {
        float& value = *outputs_at(own.critic, own_row());
        const LossAt at = loss_of(member.loss, value - own.returns[row]);
        value = at.slope * own.value_weight * each;
        value_loss += at.value * each;
      }
      backward(own.critic, rows, first == 0);
    }
    return take_steps(member, now, policy_loss, entropy, kl, clipped, value_loss);
  }

  /// Each number is this thread's part of the batch's mean.
  __device__ static bool take_steps(const Member& member, const Scheduled& now, float policy_loss, float entropy,
                                    float kl, float clipped, float value_loss) {
    const PpoState& own = member.ppo;
    const double all_kl = block_sum(kl);
    if (thread() == 0) add_to(own.kl, all_kl);
    if (own.target_kl > 0 && all_kl > kl_stop_factor * own.target_kl) return false;
    const auto report = [](const Mean& mean, float part) {
      const double total = block_sum(part);
      if (thread() == 0) add_to(mean, total);
      return total;
    };
    double loss = report(own.policy_loss, policy_loss);
    loss -= now.entropy_weight * report(own.entropy, entropy);
    loss += own.value_weight * report(own.value_loss, value_loss);
    report(own.clipped_share, clipped);
    if (thread() == 0) {
      check(member, loss, Failure::loss);
      add_to(member.mean_loss, loss);
    }
    for (int which = own.boxes > 0 ? 0 : 1; which < 3; ++which) {
      take_step(which == 0   ? own.deviations
                : which == 1 ? own.critic
                             : member.net,
                member.optimizer, now.learning_rate);
    }
    return true;
  }
};

}  // namespace knurl::cuda
