#include "nets/gpu.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>

#include "core/parts.hpp"

namespace knurl {

decltype(capture_graph) capture_graph = nullptr;

const Gpu& open_gpu(const RunOptions& run) try {
  // The tests name a part that runs on the CPU.
  const char* other = std::getenv("KNURL_CUDA_PART");
  const std::filesystem::path part = other != nullptr ? other : parts_folder() / "cuda.so";
  if (!exists(part)) throw InputError("this Knurl has no CUDA build (`make cuda` makes one)");
  const char* rank = std::getenv("OMPI_COMM_WORLD_LOCAL_RANK");
  const std::int64_t index = run.device_index.value_or(rank != nullptr ? std::strtol(rank, nullptr, 10) : 0);

  static std::mutex mutex;
  static std::map<std::int64_t, std::unique_ptr<Gpu>> opened;
  const std::scoped_lock lock(mutex);
  std::unique_ptr<Gpu>& gpu = opened[index];
  if (!gpu) {
    const auto open = load_part<decltype(knurl_open_gpu)>(part, "knurl_open_gpu");
    gpu.reset(open(static_cast<int>(std::min<std::int64_t>(index, 1 << 20)), !run.device_index));
  }
  return *gpu;
} catch (const InputError& error) {
  throw OptionError("run.device", fmt::format("found cuda, but {}; use run.device=cpu", error.what()));
}

void require_gpu_memory(const Gpu& gpu, const std::string& key, const std::string& what, double bytes) {
  const auto free = static_cast<double>(gpu.free_bytes());
  if (bytes <= free) return;
  throw OptionError(
      key, fmt::format("{} would take {:.3g} GB, and the GPU has {:.3g} GB free", what, bytes / 1e9, free / 1e9));
}

}  // namespace knurl
