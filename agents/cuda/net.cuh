// A dense net in one block of threads, a tile of rows at a time. Every thread of the block must make every call.
#pragma once

#include <cuda_runtime.h>

#include "agents/cuda/member.hpp"
#include "nets/fused/optimizer.hpp"

namespace knurl::cuda {

extern __shared__ double shared_memory[];

/// Shared memory has a place for each warp's part of a sum, and then the floats.
inline constexpr int sum_places = 32;
/// A thread works out this many units of its row at once, so that it reads each input once for them all.
inline constexpr int units_at_once = 4;

__device__ inline int thread() { return static_cast<int>(threadIdx.x); }
__device__ inline int threads() { return static_cast<int>(blockDim.x); }
__device__ inline float* shared_floats() { return reinterpret_cast<float*>(&shared_memory[sum_places]); }

/// Every thread gets the same total, as its parts are added in a fixed order.
__device__ inline double block_sum(double own) {
  for (int gap = tile_rows / 2; gap > 0; gap /= 2) own += __shfl_xor_sync(~0U, own, gap);
  __syncthreads();
  if (thread() % tile_rows == 0) shared_memory[thread() / tile_rows] = own;
  __syncthreads();
  double total = 0;
  for (int warp = 0; warp < threads() / tile_rows; ++warp) total += shared_memory[warp];
  return total;
}

__device__ inline float activated(Activation activation, float x) {
  return activation == Activation::tanh ? std::tanh(x) : activation == Activation::relu && x < 0 ? 0 : x;
}

__device__ inline float slope_at(Activation activation, float y) {
  return activation == Activation::tanh ? 1 - y * y : activation == Activation::relu && y <= 0 ? 0 : 1;
}

/// For each of `units`, calls `use(unit, sum)` with the sum of its weights times this thread's row of `from`.
template <class Use>
__device__ void multiply(const float* weights, int unit_step, int depth_step, int units, int depth, const float* from,
                         int rows, const Use& use) {
  const int row = thread() % tile_rows;
  const int stride = threads() / tile_rows * units_at_once;
  for (int first = thread() / tile_rows * units_at_once; first < units && row < rows; first += stride) {
    float sums[units_at_once] = {};
    for (int i = 0; i < depth; ++i) {
      const float x = from[i * line + row];
#pragma unroll
      for (int k = 0; k < units_at_once; ++k) {
        sums[k] += weights[std::min(first + k, units - 1) * unit_step + i * depth_step] * x;
      }
    }
#pragma unroll
    for (int k = 0; k < units_at_once; ++k) {
      if (first + k < units) use(first + k, sums[k]);
    }
  }
}

/// `input_of(row)` points to a row's inputs. Returns the outputs, with a line for each, which last until the next pass.
template <class InputOf>
__device__ float* forward(const Net& net, int rows, const InputOf& input_of) {
  float* in = shared_floats();
  const int inputs = net.layers[0].inputs;
  __syncthreads();
  for (int i = thread(); i < rows * inputs; i += threads()) {
    in[i % inputs * line + i / inputs] = input_of(i / inputs)[i % inputs] * net.input_scale;
  }
  for (int index = 0; index < net.depth; ++index) {
    const DenseLayer& layer = net.layers[index];
    float* out = in + layer.inputs * line;
    __syncthreads();  // The layer's inputs are complete.
    multiply(layer.weight.values, layer.inputs, 1, layer.outputs, layer.inputs, in, rows, [&](int unit, float sum) {
      out[unit * line + thread() % tile_rows] = activated(layer.activation, sum + layer.bias.values[unit]);
    });
    in = out;
  }
  __syncthreads();
  return in;
}

/// After `forward`, whose outputs now hold their gradients. Unless the tile `is_first` in its batch, it adds to those
/// of the weights. Each layer's gradient takes the place of its outputs.
__device__ inline void backward(const Net& net, int rows, float* gradient, bool is_first) {
  for (int index = net.depth - 1; index >= 0; --index) {
    const DenseLayer& layer = net.layers[index];
    float* in = gradient - layer.inputs * line;
    __syncthreads();
    for (int i = thread(); i < layer.outputs * layer.inputs; i += threads()) {
      float sum = is_first ? 0 : layer.weight.gradient[i];
      for (int row = 0; row < rows; ++row) {
        sum += gradient[i / layer.inputs * line + row] * in[i % layer.inputs * line + row];
      }
      layer.weight.gradient[i] = sum;
    }
    for (int unit = thread(); unit < layer.outputs; unit += threads()) {
      float sum = is_first ? 0 : layer.bias.gradient[unit];
      for (int row = 0; row < rows; ++row) sum += gradient[unit * line + row];
      layer.bias.gradient[unit] = sum;
    }
    if (index == 0) return;
    __syncthreads();
    multiply(layer.weight.values, 1, layer.inputs, layer.inputs, layer.outputs, gradient, rows,
             [&](int unit, float sum) {
               float& value = in[unit * line + thread() % tile_rows];
               value = sum * slope_at(net.layers[index - 1].activation, value);
             });
    gradient = in;
  }
}

/// Calls `use(array, index)` for this thread's share of the weights and biases, which is that of `backward`.
template <class Use>
__device__ void for_own_weights(const Net& net, const Use& use) {
  for (int index = 0; index < net.depth; ++index) {
    const DenseLayer& layer = net.layers[index];
    for (int i = thread(); i < layer.outputs * layer.inputs; i += threads()) use(layer.weight, i);
    for (int i = thread(); i < layer.outputs; i += threads()) use(layer.bias, i);
  }
}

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

__device__ inline Update update_of(const Optimizer& optimizer, fused::StepAt at) {
  switch (optimizer.rule) {
    case Optimizer::Rule::adam_w: return fused::update_for(optimizer.adam_w, at);
    case Optimizer::Rule::sgd: return fused::update_for(optimizer.sgd, at);
    case Optimizer::Rule::rms_prop: return fused::update_for(optimizer.rms_prop, at);
    case Optimizer::Rule::adagrad: return fused::update_for(optimizer.adagrad, at);
    default: return fused::update_for(optimizer.adam, at);
  }
}

/// Clips the gradients, takes the optimizer's step, and counts it.
__device__ inline void take_step(const Net& net, const Optimizer& optimizer, double learning_rate) {
  Update update = update_of(optimizer, {learning_rate, *net.updates + 1});
  float squares = 0;
  for_own_weights(net, [&](const Trained& array, int i) {
    if (optimizer.clip_value > 0) {
      array.gradient[i] = std::clamp(array.gradient[i], -optimizer.clip_value, optimizer.clip_value);
    }
    squares += array.gradient[i] * array.gradient[i];
  });
  const double all_squares = block_sum(squares);
  if (optimizer.clip_norm > 0) update.gradient_scale = fused::clip_scale(optimizer.clip_norm, all_squares);
  for_own_weights(net, [&](const Trained& array, int i) {
    using enum Update::Rule;
    float* first = array.first_moment + i;
    float* second = array.second_moment + i;
    switch (update.rule) {
      case adam: return step_weights<adam>(update, array.values + i, array.gradient[i], first, second);
      case sgd: return step_weights<sgd>(update, array.values + i, array.gradient[i], first, second);
      case nesterov: return step_weights<nesterov>(update, array.values + i, array.gradient[i], first, second);
      case rmsprop: return step_weights<rmsprop>(update, array.values + i, array.gradient[i], first, second);
    }
  });
  if (thread() == 0) ++*net.updates;
  __syncthreads();
}

/// A share of 1 copies.
__device__ inline void blend(const Net& to, const Net& from, float share) {
  const auto move = [&](float* values, const float* toward, int count) {
    for (int i = thread(); i < count; i += threads()) {
      values[i] = share == 1 ? toward[i] : values[i] + (toward[i] - values[i]) * share;
    }
  };
  for (int index = 0; index < to.depth; ++index) {
    const DenseLayer& layer = to.layers[index];
    move(layer.weight.values, from.layers[index].weight.values, layer.outputs * layer.inputs);
    move(layer.bias.values, from.layers[index].bias.values, layer.outputs);
  }
}

__device__ inline LossAt loss_of(const Regression& loss, float error) {
  if (loss.kind == Regression::Kind::huber) return loss_at(loss.huber, error);
  return loss.kind == Regression::Kind::squared ? loss_at(MeanSquaredError{}, error)
                                                : loss_at(MeanAbsoluteError{}, error);
}

}  // namespace knurl::cuda
