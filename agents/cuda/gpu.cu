// cuda.so: the kernels of a population, with a block for each member, and the calls of the CUDA runtime.
#include "agents/cuda/dqn.cuh"
#include "agents/cuda/ppo.cuh"
#include "knurl/core/error.hpp"
#include "nets/gpu.hpp"

namespace knurl::cuda {
namespace {

// The tests choose others.
#ifndef KNURL_BLOCK_THREADS
#define KNURL_BLOCK_THREADS 128
#endif
#ifndef KNURL_TORCH_DEVICE
#define KNURL_TORCH_DEVICE "cuda"
#endif

constexpr int block_threads = KNURL_BLOCK_THREADS;

template <class Agent>
__global__ void __launch_bounds__(block_threads, 1) act(Member* members, Copies all, int step) {
  Member& member = members[blockIdx.x];
  const Episodes& own = member.episodes;
  const bool steps = step < member.steps_to_take && member.failure == Failure::none;
  __syncthreads();
  if (thread() == 0) begin_step(member, all, steps);
  for (int first = 0; steps && first < own.copies; first += tile_rows) {
    const int rows = rows_from(first, own.copies);
    const float* outputs =
        forward(member.net, rows, [&](int row) { return own.observations + (first + row) * observation_size(member); });
    for (int row = 0; thread() == 0 && row < rows; ++row) Agent::act(member, all, first + row, outputs);
  }
}

template <class Agent>
__global__ void __launch_bounds__(block_threads, 1) learn(Member* members, Copies all, int /*step*/) {
  Member& member = members[blockIdx.x];
  if (member.steps_to_take == 0 || all.is_stepping[member.episodes.first_copy] == 0) return;
  if (thread() == 0) {
    end_step(member, all, [&](const Transition& step) { Agent::observe(member, all, step); });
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
    return properties_.sharedMemPerBlockOptin - sum_places * sizeof(double);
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
  using Kernel = void (*)(Member*, Copies, int);

  /// Each thread has its own current device.
  void select() const { check_call(cudaSetDevice(index_), "cudaSetDevice"); }

  /// The last `act` only takes the observations of the last resets.
  static void queue(const Launch& launch, Kernel acting, Kernel learning) {
    cudaLaunchConfig_t config{};
    config.gridDim = dim3(static_cast<unsigned>(launch.member_count));
    config.blockDim = dim3(block_threads);
    config.dynamicSmemBytes = launch.shared_bytes + sum_places * sizeof(double);
    config.stream = cudaStreamLegacy;
    for (const Kernel kernel : {acting, learning}) {
      check_call(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      static_cast<int>(config.dynamicSmemBytes)),
                 "cudaFuncSetAttribute");
    }
    std::array<char, 512> text{};
    KnurlMessage message{text.data(), text.size() - 1};
    const Copies& all = launch.copies;
    const auto check_env = [&](std::int32_t status) {
      if (status != KNURL_OK) throw Error(std::string("the environment failed on the GPU: ") + text.data());
    };
    for (int step = 0;; ++step) {
      check_call(cudaLaunchKernelEx(&config, acting, launch.members, all, step), "launching act");
      if (step == launch.steps) return;
      check_env(launch.env->step(&all.batch, all.is_stepping, &message));
      check_call(cudaLaunchKernelEx(&config, learning, launch.members, all, step), "launching learn");
      check_env(launch.env->reset(&all.batch, all.is_resetting, all.seeds, &message));
    }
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
