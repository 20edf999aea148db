// A block of threads, which works for one member.
#pragma once

#include "agents/cuda/instructions.cuh"
#include "agents/cuda/member.hpp"

namespace knurl::cuda {

struct alignas(16) Shared {
  Member member;
  /// Each warp's part of a sum.
  double parts[most_rows / warp_rows];
};

/// One of those, and then the rows.
extern __shared__ float4 shared_memory[];

__device__ inline Shared& shared() { return *reinterpret_cast<Shared*>(&shared_memory[0]); }
__device__ inline float* shared_rows() { return reinterpret_cast<float*>(&shared() + 1); }

__device__ inline int thread() { return static_cast<int>(threadIdx.x); }
__device__ inline int threads() { return static_cast<int>(blockDim.x); }
__device__ inline int own_lane() { return static_cast<int>(threadIdx.x % warp_size); }
__device__ inline int own_warp() { return static_cast<int>(threadIdx.x / warp_size); }
__device__ inline int warps() { return static_cast<int>(blockDim.x / warp_size); }

/// How many rows it works on at a time.
__device__ inline int block_rows() { return warps() * warp_rows; }
/// Half of the threads have one of those each. For the rest it is past them all.
__device__ inline int own_row() { return own_lane() < warp_rows ? own_warp() * warp_rows + own_lane() : most_rows; }
__device__ inline int rows_from(std::int64_t first, std::int64_t count) {
  return static_cast<int>(std::min<std::int64_t>(count - first, block_rows()));
}

/// Every thread gets the same total, as its parts are added in a fixed order.
__device__ inline double block_sum(double own) {
  for (int gap = warp_size / 2; gap > 0; gap /= 2) own += __shfl_xor_sync(~0U, own, gap);
  __syncthreads();
  if (own_lane() == 0) shared().parts[own_warp()] = own;
  __syncthreads();
  double total = 0;
  for (int warp = 0; warp < warps(); ++warp) total += shared().parts[warp];
  return total;
}

__device__ inline void prefetch_all(const void* first, int bytes) {
  constexpr int line = 128;
  for (int i = thread() * line; i < bytes; i += threads() * line) prefetch(static_cast<const char*>(first) + i);
}

/// Its copy in shared memory, as the kernels read it all the time.
__device__ inline const Member& take_member(const Member& member) {
  static_assert(sizeof(Member) % sizeof(float4) == 0);
  constexpr int count = sizeof(Member) / sizeof(float4);
#pragma unroll 4
  for (int i = thread(); i < count; i += threads()) {
    std::memcpy(&shared_memory[i], __builtin_assume_aligned(reinterpret_cast<const float4*>(&member) + i, 16), 16);
  }
  __syncthreads();
  return shared().member;
}

}  // namespace knurl::cuda
