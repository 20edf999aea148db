// A dense net's passes, on the tensor cores. Each warp takes its own rows through all the layers. Every thread of the
// block must make every call.
#pragma once

#include "agents/cuda/block.cuh"

namespace knurl::cuda {

/// In shared memory, a row has its inputs and then each layer's outputs.
__device__ inline float* row_at(const Net& net, int row) { return shared_rows() + row * net.row_floats; }
__device__ inline float* outputs_at(const Net& net, int row) { return row_at(net, row) + net.outputs_at; }
__device__ inline int outputs_of(const Net& net) { return net.layers[net.depth - 1].outputs; }
__device__ inline void prefetch_array(const Net& net, const float* array) { prefetch_all(array, net.size * 4); }

__device__ inline float2& pair_at(float* first) { return *reinterpret_cast<float2*>(first); }

/// A lane's share of a product, as `multiply_add` lays it out, in a matrix whose rows are `stride` apart.
__device__ inline float4 share_of(float* corner, int stride, int lane) {
  float* own = corner + lane / 4 * stride + lane % 4 * 2;
  const float2 upper = pair_at(own);
  const float2 lower = pair_at(own + tile * stride);
  return {upper.x, upper.y, lower.x, lower.y};
}

__device__ inline void set_share(float* corner, int stride, float4 share) {
  float* own = corner + own_lane() / 4 * stride + own_lane() % 4 * 2;
  pair_at(own) = {share.x, share.y};
  pair_at(own + tile * stride) = {share.z, share.w};
}

/// As a left factor. A sum may take its terms in any order, so columns 2t and 2t + 1 stand for t and t + 4.
__device__ inline float4 as_left(float4 share) { return {share.x, share.z, share.y, share.w}; }

/// A warp's product of 16 rows by `tiles` tiles, from `first` on. For each tile n, it calls `use(n, sums)` with
/// `start(n)` plus the sum over k below `depth` of `left(k, lane)` times `right(n, k, lane)`.
template <int AtOnce = 8, class Start, class Left, class Right, class Use>
__device__ void multiply(int tiles, int depth, const Start& start, const Left& left, const Right& right, const Use& use,
                         int first = 0) {
  for (; first + AtOnce <= tiles; first += AtOnce) {
    float4 sums[AtOnce];
#pragma unroll
    for (int i = 0; i < AtOnce; ++i) sums[i] = start(first + i);
#pragma unroll(AtOnce > 1 ? 1 : 4)
    for (int k = 0; k < depth; ++k) {
#pragma unroll
      for (int i = 0; i < AtOnce; ++i) {
        multiply_add(
            sums[i], [&](int lane) { return left(k, lane); }, [&](int lane) { return right(first + i, k, lane); });
      }
    }
#pragma unroll
    for (int i = 0; i < AtOnce; ++i) use(first + i, sums[i]);
  }
  if constexpr (AtOnce > 1) multiply<1>(tiles, depth, start, left, right, use, first);
}

__device__ inline float4 activated(Activation activation, float4 x) {
  if (activation == Activation::tanh) return {std::tanh(x.x), std::tanh(x.y), std::tanh(x.z), std::tanh(x.w)};
  const float least = activation == Activation::relu ? 0 : -INFINITY;
  const auto of = [&](float one) { return one < least ? least : one; };
  return {of(x.x), of(x.y), of(x.z), of(x.w)};
}

__device__ inline float slope_at(Activation activation, float y) {
  return activation == Activation::tanh ? 1 - y * y : activation == Activation::relu && y <= 0 ? 0 : 1;
}

/// `inputs` are those of the thread's own row, and are null if it has none. That row's outputs are then in place, until
/// the next pass.
__device__ __noinline__ inline void forward(const Net& net, int rows, const float* inputs) {
  if (own_warp() * warp_rows >= rows) return;
  const int width = net.layers[0].inputs;
  for (int first = 0; own_row() < most_rows && first < width; first += tile) {
    float values[tile];
    for (int i = 0; i < tile; ++i) values[i] = inputs != nullptr && first + i < width ? inputs[first + i] : 0;
    for (int i = 0; i < tile; ++i) row_at(net, own_row())[first + i] = values[i] * net.input_scale;
  }
  const int stride = net.row_floats;
  float* in = row_at(net, own_warp() * warp_rows);
  for (int index = 0; index < net.depth; ++index) {
    const DenseLayer& layer = net.layers[index];
    const int tiles = tiles_in(layer.outputs);
    const int depth = tiles_in(layer.inputs);
    const Activation activation = layer.activation;
    float* weights = net.values + layer.weights_at;
    float* out = in + depth * tile;
    __syncwarp();
    multiply(
        tiles, depth,
        [&](int n) {
          const float2 bias = pair_at(weights + (tiles * depth * tile + n) * tile + own_lane() % 4 * 2);
          return float4{bias.x, bias.y, bias.x, bias.y};
        },
        [&](int k, int lane) { return as_left(share_of(in + k * tile, stride, lane)); },
        [&](int n, int k, int lane) { return pair_at(weights + tile_at(n, k, tiles) + 2 * lane); },
        [&](int n, float4 sums) { set_share(out + n * tile, stride, activated(activation, sums)); });
    in = out;
  }
  __syncwarp();
}

/// Sums over all the rows, so the warps share out the layer's outputs.
__device__ inline void find_weight_gradients(const Net& net, const DenseLayer& layer, int rows, const float* in,
                                             bool is_first) {
  const int stride = net.row_floats;
  const int tiles = tiles_in(layer.outputs);
  const float* out = in + padded(layer.inputs);
  float* gradient = net.gradient + layer.weights_at;
  for (int first = 2 * own_warp(); first < tiles; first += 2 * warps()) {
    // An odd tile at the end is worked out twice.
    const int second = first + 1 < tiles ? 1 : 0;
    const auto own = [&](int n, int which) -> float2& {
      return pair_at(gradient + tile_at(first + which, n, tiles) + 2 * own_lane());
    };
    const auto offset = [&](int k, int lane) { return (k * tile + lane % 4) * stride + lane / 4; };
    multiply(
        tiles_in(layer.inputs), tiles_in(rows),
        [&](int n) {
          return is_first ? float4{} : float4{own(n, 0).x, own(n, 0).y, own(n, second).x, own(n, second).y};
        },
        [&](int k, int lane) {
          const float* at = out + first * tile + offset(k, lane);
          return float4{at[0], at[second * tile], at[4 * stride], at[4 * stride + second * tile]};
        },
        [&](int n, int k, int lane) {
          const float* at = in + n * tile + offset(k, lane);
          return float2{at[0], at[4 * stride]};
        },
        [&](int n, float4 sums) {
          own(n, 0) = {sums.x, sums.y};
          own(n, second) = {sums.z, sums.w};
        });
  }
  float* biases = gradient + padded(layer.outputs) * padded(layer.inputs);
  // The last warps begin, as the first have the products of a narrow layer.
  for (int unit = threads() - 1 - thread(); unit < layer.outputs; unit += threads()) {
    float sum = is_first ? 0 : biases[unit];
#pragma unroll 8
    for (int row = 0; row < rows; ++row) sum += out[row * stride + unit];
    biases[unit] = sum;
  }
}

/// After `forward`, whose outputs now hold their gradients. Unless these rows are the first of their batch, it adds to
/// those of the weights. Each layer's gradient takes the place of its outputs.
__device__ __noinline__ inline void backward(const Net& net, int rows, bool is_first) {
  if (own_row() >= rows && own_row() < most_rows) {
    for (int i = 0; i < outputs_of(net); ++i) outputs_at(net, own_row())[i] = 0;
  }
  const int stride = net.row_floats;
  int column = net.outputs_at;
  for (int index = net.depth - 1; index >= 0; --index) {
    const DenseLayer& layer = net.layers[index];
    column -= padded(layer.inputs);
    __syncthreads();  // Every row has this layer's gradient.
    find_weight_gradients(net, layer, rows, shared_rows() + column, is_first);
    __syncthreads();
    if (index == 0 || own_warp() * warp_rows >= rows) continue;
    const int depth = tiles_in(layer.outputs);
    const Activation activation = net.layers[index - 1].activation;
    const float* weights = net.values + layer.weights_at;
    float* in = row_at(net, own_warp() * warp_rows) + column;
    float* out = in + padded(layer.inputs);
    multiply(
        tiles_in(layer.inputs), depth, [](int /*n*/) { return float4{}; },
        [&](int k, int lane) { return as_left(share_of(out + k * tile, stride, lane)); },
        [&](int n, int k, int lane) {
          const float* at = weights + tile_at(k, n, depth) + lane % 4 * 2 * tile + lane / 4;
          return float2{at[0], at[tile]};
        },
        [&](int n, float4 sums) {
          const float4 y = share_of(in + n * tile, stride, own_lane());
          set_share(in + n * tile, stride,
                    {sums.x * slope_at(activation, y.x), sums.y * slope_at(activation, y.y),
                     sums.z * slope_at(activation, y.z), sums.w * slope_at(activation, y.w)});
        });
  }
}

__device__ inline LossAt loss_of(const Regression& loss, float error) {
  if (loss.kind == Regression::Kind::huber) return loss_at(loss.huber, error);
  return loss.kind == Regression::Kind::squared ? loss_at(MeanSquaredError{}, error)
                                                : loss_at(MeanAbsoluteError{}, error);
}

}  // namespace knurl::cuda
