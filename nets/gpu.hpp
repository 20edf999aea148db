// A GPU, as the part cuda.so gives it. Only a build with CUDA has that part.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include "knurl/nets/options.hpp"

namespace knurl {

namespace cuda {
struct Launch;
}

/// Any thread may use it. Each function throws Error, with the name of the CUDA call that failed.
class Gpu {
 public:
  virtual ~Gpu() = default;

  /// Such as "NVIDIA H100".
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual int index() const = 0;
  /// What LibTorch calls it.
  [[nodiscard]] virtual std::string torch_name() const = 0;
  [[nodiscard]] virtual std::size_t free_bytes() const = 0;
  /// The most that a block can have.
  [[nodiscard]] virtual std::size_t shared_bytes() const = 0;

  /// Zeroed.
  [[nodiscard]] virtual std::shared_ptr<void> allocate(std::size_t bytes) const = 0;
  /// Likewise, but in the host's memory, where the GPU can copy it at full speed.
  [[nodiscard]] virtual std::shared_ptr<void> allocate_pinned(std::size_t bytes) const = 0;
  // Both wait for the work that is queued.
  virtual void upload(const void* from, std::size_t bytes, void* to) const = 0;
  virtual void download(const void* from, std::size_t bytes, void* to) const = 0;
  /// Queues a population's steps.
  virtual void train(const cuda::Launch& launch) const = 0;
};

/// `run.device`'s. With no index, each of mpirun's ranks on a machine takes the next. Throws OptionError, which says
/// whether the build, the driver or the GPU is missing.
[[nodiscard]] const Gpu& open_gpu(const RunOptions& run);

/// Throws OptionError on `key` unless so many bytes are free.
void require_gpu_memory(const Gpu& gpu, const std::string& key, const std::string& what, double bytes);

/// Calls `work`, and returns what launches the same kernels again, on the same memory: a CUDA graph. The library that
/// gives LibTorch its GPUs sets this.
extern std::function<void()> (*capture_graph)(const Gpu& gpu, const std::function<void()>& work);

/// What cuda.so exports. `wraps` takes the index modulo the number of GPUs. Throws InputError.
extern "C" Gpu* knurl_open_gpu(int index, bool wraps);

}  // namespace knurl
