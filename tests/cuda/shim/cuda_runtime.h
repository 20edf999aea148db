// Stands in for the CUDA runtime, so that the kernels' own source runs on the CPU. Blocks run one after another.
//
// KNURL_SHIM_BYTES is the device's memory, and KNURL_SHIM_GPUS the number of devices. fibers.hpp has more settings.
#pragma once

#include <cstring>

#include "fibers.hpp"

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier, performance-enum-size)
#define __host__
#define __device__
#define __global__
#define __shared__
#define __noinline__
#define __launch_bounds__(...)
#define __syncthreads() shim::block.barrier(__FILE__, __LINE__)
#define __syncwarp() shim::block.meet_warp()
#define cudaStreamLegacy nullptr

using dim3 = shim::Index;
static const dim3& threadIdx = shim::block.thread;
static const dim3& blockIdx = shim::block.index;
static const dim3& blockDim = shim::block.size;
static const dim3& gridDim = shim::block.grid;

struct alignas(8) float2 {
  float x, y;
};

struct alignas(16) float4 {
  float x, y, z, w;
};

enum cudaError_t { cudaSuccess, cudaErrorNoDevice, cudaErrorInvalidValue, cudaErrorLaunchFailure };
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaFuncAttribute { cudaFuncAttributeMaxDynamicSharedMemorySize };

struct cudaDeviceProp {
  const char* name = "the test device";
  std::size_t sharedMemPerBlockOptin = shim::most_shared_bytes;
};

struct cudaLaunchConfig_t {
  dim3 gridDim;
  dim3 blockDim;
  std::size_t dynamicSmemBytes;
  void* stream;
};

inline double __shfl_xor_sync(unsigned /*lanes*/, double own, int gap) { return shim::block.exchange(own, gap); }

inline const char* cudaGetErrorString(cudaError_t status) {
  return status == cudaErrorLaunchFailure ? "a block's threads did not all meet at one barrier" : "invalid value";
}

inline cudaError_t cudaDriverGetVersion(int* version) {
  *version = 13'000;
  return cudaSuccess;
}

inline cudaError_t cudaGetDeviceCount(int* count) {
  *count = static_cast<int>(shim::setting("KNURL_SHIM_GPUS", 1));
  return *count > 0 ? cudaSuccess : cudaErrorNoDevice;
}

inline cudaError_t cudaMemGetInfo(std::size_t* free, std::size_t* total) {
  *free = *total = shim::setting("KNURL_SHIM_BYTES", std::size_t{1} << 32);
  return cudaSuccess;
}

inline cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  *memory = std::memset(::operator new(bytes), 0xff, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaFree(void* memory) {
  ::operator delete(memory);
  return cudaSuccess;
}

inline cudaError_t cudaMallocHost(void** memory, std::size_t bytes) { return cudaMalloc(memory, bytes); }
inline cudaError_t cudaFreeHost(void* memory) { return cudaFree(memory); }

inline cudaError_t cudaMemset(void* to, int value, std::size_t bytes) {
  std::memset(to, value, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind /*kind*/) {
  if (bytes > 0) std::memcpy(to, from, bytes);
  return cudaSuccess;
}

inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp* /*properties*/, int /*index*/) { return cudaSuccess; }
inline cudaError_t cudaSetDevice(int /*index*/) { return cudaSuccess; }

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel /*kernel*/, cudaFuncAttribute /*which*/, std::size_t bytes) {
  return bytes <= shim::most_shared_bytes ? cudaSuccess : cudaErrorInvalidValue;
}

template <class Kernel, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, Kernel kernel, Arguments... arguments) {
  shim::block.grid = config->gridDim;
  for (unsigned index = 0; index < config->gridDim.x; ++index) {
    if (!shim::block.run(index, config->blockDim.x, config->dynamicSmemBytes, [&] { kernel(arguments...); })) {
      return cudaErrorLaunchFailure;
    }
  }
  return cudaSuccess;
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier, performance-enum-size)
