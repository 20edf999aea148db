// Takes the place of the file of this name. Each lane fetches for itself what the other lanes would have given it.
#pragma once

#include <cuda_runtime.h>

namespace knurl::cuda {

inline void prefetch(const void* /*address*/) {}

template <class Left, class Right>
void multiply_add(float4& sums, const Left& left, const Right& right) {
  const int lane = static_cast<int>(threadIdx.x % 32);
  for (int k = 0; k < 4; ++k) {
    const float4 rows = left(lane / 4 * 4 + k);
    const float2 even = right(lane % 4 * 8 + k);
    const float2 odd = right(lane % 4 * 8 + 4 + k);
    sums.x += rows.x * even.x + rows.z * even.y;
    sums.y += rows.x * odd.x + rows.z * odd.y;
    sums.z += rows.y * even.x + rows.w * even.y;
    sums.w += rows.y * odd.x + rows.w * odd.y;
  }
}

}  // namespace knurl::cuda
