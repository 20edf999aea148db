// cuda.so's own source, on the shim.
#include "agents/cuda/gpu.cu"  // NOLINT(bugprone-suspicious-include)

float4 knurl::cuda::shared_memory[shim::most_shared_bytes / sizeof(float4)];

namespace {

const auto shared = shim::block.shared = std::as_writable_bytes(std::span(knurl::cuda::shared_memory));

}  // namespace
