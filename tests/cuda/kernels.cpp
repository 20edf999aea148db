// cuda.so's own source, on the shim.
#include "agents/cuda/gpu.cu"  // NOLINT(bugprone-suspicious-include)

double knurl::cuda::shared_memory[shim::most_shared_bytes / sizeof(double)];

namespace {

const auto shared = shim::block.shared = std::as_writable_bytes(std::span(knurl::cuda::shared_memory));

}  // namespace
