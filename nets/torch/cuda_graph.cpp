// CUDA graphs, for a build whose LibTorch has them.
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>

#include <memory>

#include "nets/gpu.hpp"

namespace knurl::torch_backend {
namespace {

std::function<void()> capture(const Gpu& gpu, const std::function<void()>& work) {
  const auto graph = std::make_shared<at::cuda::CUDAGraph>();
  {
    // The default stream cannot be captured.
    const c10::cuda::CUDAStreamGuard guard(
        c10::cuda::getStreamFromPool(false, static_cast<c10::DeviceIndex>(gpu.index())));
    graph->capture_begin({}, cudaStreamCaptureModeThreadLocal);
    work();
    graph->capture_end();
  }
  graph->replay();
  return [graph] { graph->replay(); };
}

const auto is_set = capture_graph = capture;

}  // namespace
}  // namespace knurl::torch_backend
