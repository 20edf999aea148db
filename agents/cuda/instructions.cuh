// The instructions that CUDA C++ has no plain name for. The tests have their own copy of this file, for the CPU.
#pragma once

#include <cuda_runtime.h>

namespace knurl::cuda {

/// Starts fetching a cache line, and does not wait for it.
__device__ inline void prefetch(const void* address) { asm volatile("prefetch.L1 [%0];" ::"l"(address)); }

/// It reads only the upper 19 bits of each factor, which is TF32.
__device__ inline void multiply_tf32(float4& sums, float4 left, float2 right) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
      : "r"(__float_as_uint(left.x)), "r"(__float_as_uint(left.y)), "r"(__float_as_uint(left.z)),
        "r"(__float_as_uint(left.w)), "r"(__float_as_uint(right.x)), "r"(__float_as_uint(right.y)));
}

__device__ inline float beyond_tf32(float x) { return x - __uint_as_float(__float_as_uint(x) & 0xffffe000U); }

/// A warp adds a 16 x 8 matrix times an 8 x 8 one to `sums`. With g = lane / 4 and t = lane % 4:
/// - `left(lane)` is the elements (g, t), (g + 8, t), (g, t + 4) and (g + 8, t + 4);
/// - `right(lane)` is (t, g) and (t + 4, g);
/// - `sums` is (g, 2t), (g, 2t + 1), (g + 8, 2t) and (g + 8, 2t + 1).
/// Three products on the tensor cores keep about 21 of float32's 24 bits (3xTF32).
template <class Left, class Right>
__device__ void multiply_add(float4& sums, const Left& left, const Right& right) {
  const int lane = static_cast<int>(threadIdx.x % 32);
  const float4 one = left(lane);
  const float2 other = right(lane);
  multiply_tf32(sums, {beyond_tf32(one.x), beyond_tf32(one.y), beyond_tf32(one.z), beyond_tf32(one.w)}, other);
  multiply_tf32(sums, one, {beyond_tf32(other.x), beyond_tf32(other.y)});
  multiply_tf32(sums, one, other);
}

}  // namespace knurl::cuda
