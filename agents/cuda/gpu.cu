// cuda.so: the kernels of a population, with a block for each member, and the calls of the CUDA runtime.
#include "agents/cuda/dqn.cuh"
#include "agents/cuda/ppo.cuh"
#include "knurl/core/error.hpp"
#include "nets/gpu.hpp"

namespace knurl::cuda {
namespace {

// The tests choose others.
#ifndef KNURL_BLOCK_WARPS
#define KNURL_BLOCK_WARPS (most_rows / warp_rows)
#endif
#ifndef KNURL_TORCH_DEVICE
#define KNURL_TORCH_DEVICE "cuda"
#endif

constexpr int block_warps = KNURL_BLOCK_WARPS;
constexpr int block_threads = block_warps * warp_size;

/// The order turns round at each step, so that it begins with the members whose weights are still in the L2 cache.
__device__ const Member& own_member(const Member* members, int step) {
  const Member& member = take_member(members[step % 2 == 0 ? blockIdx.x : gridDim.x - 1 - blockIdx.x]);
  prefetch_all(member.small_arrays, member.small_bytes);
  return member;
}

__global__ void rearrange_nets(const Member* members, bool to_tiles) {
  const Member& member = members[blockIdx.x];
  for (const Net* net : {&member.net, &member.dqn.target, &member.ppo.critic, &member.ppo.deviations}) {
    rearrange(*net, to_tiles);
  }
}

template <class Agent>
__global__ void __launch_bounds__(block_threads, 4) act(const Member* members, Copies all, int step) {
  const Member& member = own_member(members, step);
  if (member.steps_to_take == 0) return;
  const Episodes& own = member.episodes;
  prefetch_array(member.net, member.net.values);
  const bool steps = step < member.steps_to_take && *member.failure == Failure::none;
  __syncthreads();
  if (thread() == 0) begin_step(member, all, steps);
  for (int first = 0; steps && first < own.copies; first += block_rows()) {
    const int rows = rows_from(first, own.copies);
    __syncthreads();
    forward(member.net, rows,
            own_row() < rows ? own.observations + (first + own_row()) * observation_size(member) : nullptr);
    __syncthreads();
    for (int row = 0; thread() == 0 && row < rows; ++row) Agent::act(member, all, first + row, row);
  }
}

template <class Agent>
__global__ void __launch_bounds__(block_threads, Agent::blocks_at_once)
    learn(const Member* members, Copies all, int step) {
  const Member& member = own_member(members, step);
  if (member.steps_to_take == 0 || all.is_stepping[member.episodes.first_copy] == 0) return;
  if (thread() == 0) {
    end_step(member, all, [&](const Transition& taken) { Agent::observe(member, all, taken); });
    *member.learned_until = *member.steps;
  }
  __syncthreads();
  Agent::learn(member);
}

void check_call(cudaError_t status, const char* call) {
  if (status != cudaSuccess) throw Error(std::string(call) + " failed: " + cudaGetErrorString(status));
}

class CudaGpu final : public Gpu {
 public:
  explicit CudaGpu(int index) : index_(index) {
    check_call(cudaGetDeviceProperties(&properties_, index), "cudaGetDeviceProperties");
  }

  [[nodiscard]] std::string name() const override { return properties_.name; }
  [[nodiscard]] int index() const override { return index_; }
  [[nodiscard]] std::string torch_name() const override { return KNURL_TORCH_DEVICE ":" + std::to_string(index_); }
  [[nodiscard]] std::size_t shared_bytes() const override {
    return properties_.sharedMemPerBlockOptin - sizeof(Shared);
  }

  [[nodiscard]] std::size_t free_bytes() const override {
    std::size_t free = 0;
    std::size_t total = 0;
    select();
    check_call(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
    return free;
  }

  [[nodiscard]] std::shared_ptr<void> allocate(std::size_t bytes) const override {
    void* memory = nullptr;
    select();
    check_call(cudaMalloc(&memory, bytes), "cudaMalloc");
    // It can only fail with an earlier call's error, which that call or the next reports.
    std::shared_ptr<void> owned(memory, [](void* own) { std::ignore = cudaFree(own); });
    check_call(cudaMemset(memory, 0, bytes), "cudaMemset");
    return owned;
  }

  [[nodiscard]] std::shared_ptr<void> allocate_pinned(std::size_t bytes) const override {
    void* memory = nullptr;
    select();
    check_call(cudaMallocHost(&memory, bytes), "cudaMallocHost");
    return {std::memset(memory, 0, bytes), [](void* own) { std::ignore = cudaFreeHost(own); }};
  }

  void upload(const void* from, std::size_t bytes, void* to) const override {
    select();
    check_call(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice), "cudaMemcpy");
  }

  void download(const void* from, std::size_t bytes, void* to) const override {
    select();
    check_call(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost), "cudaMemcpy");
  }

  void train(const Launch& launch) const override {
    select();
    launch.is_ppo ? queue(launch, act<Ppo>, learn<Ppo>) : queue(launch, act<Dqn>, learn<Dqn>);
  }

 private:
  using Kernel = void (*)(const Member*, Copies, int);

  /// Each thread has its own current device.
  void select() const { check_call(cudaSetDevice(index_), "cudaSetDevice"); }

  template <class... Parameters>
  static cudaLaunchConfig_t prepare(void (*kernel)(Parameters...), const Launch& launch, int warps) {
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(static_cast<unsigned>(launch.member_count));
    config.blockDim = dim3(static_cast<unsigned>(warps * warp_size));
    config.dynamicSmemBytes = sizeof(Shared) + static_cast<std::size_t>(warps) * warp_rows * launch.row_bytes;
    config.stream = cudaStreamLegacy;
    check_call(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                    static_cast<int>(config.dynamicSmemBytes)),
               "cudaFuncSetAttribute");
    return config;
  }

  /// The last `act` only takes the observations of the last resets.
  static void queue(const Launch& launch, Kernel acting, Kernel learning) {
    const auto for_acting = prepare(acting, launch, std::min((launch.copies_each - 1) / warp_rows + 1, block_warps));
    const auto for_learning = prepare(learning, launch, block_warps);
    const auto for_rearranging = prepare(rearrange_nets, launch, block_warps);
    std::array<char, 512> text{};
    KnurlMessage message{text.data(), text.size() - 1};
    const Copies& all = launch.copies;
    const auto check_env = [&](std::int32_t status) {
      if (status != KNURL_OK) throw Error(std::string("the environment failed on the GPU: ") + text.data());
    };
    check_call(cudaLaunchKernelEx(&for_rearranging, rearrange_nets, launch.members, true), "launching rearrange_nets");
    for (int step = 0;; ++step) {
      check_call(cudaLaunchKernelEx(&for_acting, acting, launch.members, all, step), "launching act");
      if (step == launch.steps) break;
      check_env(launch.env->step(&all.batch, all.is_stepping, &message));
      check_call(cudaLaunchKernelEx(&for_learning, learning, launch.members, all, step), "launching learn");
      check_env(launch.env->reset(&all.batch, all.is_resetting, all.seeds, &message));
    }
    check_call(cudaLaunchKernelEx(&for_rearranging, rearrange_nets, launch.members, false), "launching rearrange_nets");
  }

  int index_;
  cudaDeviceProp properties_{};
};

}  // namespace
}  // namespace knurl::cuda

knurl::Gpu* knurl::knurl_open_gpu(int index, bool wraps) {
  int driver = 0;
  cuda::check_call(cudaDriverGetVersion(&driver), "cudaDriverGetVersion");
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (driver == 0) throw InputError("this machine has no NVIDIA driver");
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0)) throw InputError("the driver shows no GPU");
  if (status != cudaSuccess) {
    throw InputError(std::string("the NVIDIA driver cannot be used: ") + cudaGetErrorString(status));
  }
  if (!wraps && index >= count) {
    throw InputError("there is no GPU " + std::to_string(index) + ", as the driver shows " + std::to_string(count));
  }
  return new cuda::CudaGpu(index % count);
}
