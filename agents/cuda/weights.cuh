// What a block does to all of a net's weights. Padding is 0, has a gradient of 0, and so stays 0.
#pragma once

#include "agents/cuda/block.cuh"
#include "nets/fused/optimizer.hpp"

namespace knurl::cuda {

using fused::Update;
using Vec = float;
__device__ inline float load(const float* from) { return *from; }
__device__ inline void store(float value, float* to) { *to = value; }
__device__ inline float every(float value) { return value; }
__device__ inline float root(float x) { return std::sqrt(x); }
__device__ inline float mul_add(float one, float other, float sum) { return one * other + sum; }
__device__ inline float less_product(float from, float one, float other) { return from - one * other; }
#define KNURL_STEP __device__
#include "nets/fused/rule-inl.hpp"

/// Moves in one instruction.
struct alignas(16) Four {
  float values[4];
};

__device__ inline Four* in_fours(float* array) { return reinterpret_cast<Four*>(array); }

/// From the arrays that a checkpoint has to the kernels' own, or back.
__device__ inline void rearrange(const Net& net, bool to_tiles) {
  const auto move = [&](const Saved& saved, int i, int place) {
    const auto one = [&](float* plain, float* tiled) {
      if (plain != nullptr) to_tiles ? tiled[place] = plain[i] : plain[i] = tiled[place];
    };
    one(saved.values, net.values);
    one(saved.first_moment, net.first_moment);
    one(saved.second_moment, net.second_moment);
  };
  for (int index = 0; index < net.depth; ++index) {
    const DenseLayer& layer = net.layers[index];
    for (int i = thread(); i < layer.outputs * layer.inputs; i += threads()) {
      move(layer.weight, i, layer.weight_at(i / layer.inputs, i % layer.inputs));
    }
    for (int i = thread(); i < layer.outputs; i += threads()) move(layer.bias, i, layer.biases_at() + i);
  }
}

__device__ inline Update update_of(const Optimizer& optimizer, fused::StepAt at) {
  switch (optimizer.rule) {
    case Optimizer::Rule::adam_w: return fused::update_for(optimizer.adam_w, at);
    case Optimizer::Rule::sgd: return fused::update_for(optimizer.sgd, at);
    case Optimizer::Rule::rms_prop: return fused::update_for(optimizer.rms_prop, at);
    case Optimizer::Rule::adagrad: return fused::update_for(optimizer.adagrad, at);
    default: return fused::update_for(optimizer.adam, at);
  }
}

template <Update::Rule Rule>
__device__ void step_all(const Net& net, const Update& update, float limit) {
  // All the loads of a turn come before its stores, so that they are waited for together.
  constexpr int turn = 2;
  const int count = net.size / 4;
  Four* const arrays[] = {in_fours(net.values), in_fours(net.first_moment), in_fours(net.second_moment),
                          in_fours(net.gradient)};
  for (int first = thread(); first < count; first += turn * threads()) {
    Four own[turn][4];
#pragma unroll
    for (int j = 0; j < turn; ++j) {
      for (int which = 0; which < 4; ++which) own[j][which] = arrays[which][std::min(first + j * threads(), count - 1)];
    }
#pragma unroll
    for (int j = 0; j < turn; ++j) {
      if (first + j * threads() >= count) break;
      auto& [weights, first_moments, second_moments, gradients] = own[j];
      for (int i = 0; i < 4; ++i) {
        step_weights<Rule>(update, &weights.values[i], std::clamp(gradients.values[i], -limit, limit),
                           &first_moments.values[i], &second_moments.values[i]);
      }
      for (int which = 0; which < 3; ++which) arrays[which][first + j * threads()] = own[j][which];
    }
  }
}

/// Clips the gradients, takes the optimizer's step, and counts it.
__device__ __noinline__ inline void take_step(const Net& net, const Optimizer& optimizer, double learning_rate) {
  const float limit = optimizer.clip_value > 0 ? optimizer.clip_value : INFINITY;
  float squares = 0;
#pragma unroll 6
  for (int i = thread(); i < net.size / 4; i += threads()) {
    const Four gradients = in_fours(net.gradient)[i];
    for (const float gradient : gradients.values) squares += std::min(gradient * gradient, limit * limit);
  }
  Update update = update_of(optimizer, {learning_rate, *net.updates + 1});
  const double all_squares = block_sum(squares);
  if (optimizer.clip_norm > 0) update.gradient_scale = fused::clip_scale(optimizer.clip_norm, all_squares);
  switch (update.rule) {
    using enum Update::Rule;
    case adam: step_all<adam>(net, update, limit); break;
    case sgd: step_all<sgd>(net, update, limit); break;
    case nesterov: step_all<nesterov>(net, update, limit); break;
    case rmsprop: step_all<rmsprop>(net, update, limit); break;
  }
  if (thread() == 0) ++*net.updates;
  __syncthreads();
}

/// A share of 1 copies.
__device__ inline void blend(const Net& to, const Net& from, float share) {
  for (int i = thread(); i < to.size / 4; i += threads()) {
    Four own = in_fours(to.values)[i];
    const Four toward = in_fours(from.values)[i];
    for (int j = 0; j < 4; ++j) own.values[j] += (toward.values[j] - own.values[j]) * share;
    in_fours(to.values)[i] = share == 1 ? toward : own;
  }
  __syncthreads();
}

}  // namespace knurl::cuda
