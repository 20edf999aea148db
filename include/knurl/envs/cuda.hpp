// Internal: a game's own reset, step and observe, as kernels. plugin.hpp includes it where KNURL_CUDA is defined.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <span>
#include <type_traits>

#include "knurl/envs/plugin.h"

#pragma GCC visibility push(hidden)
namespace knurl::plugin::detail {

/// Its rows have a size that the compiler knows, and there is nothing else to write.
template <class Game>
concept SuitsCuda = requires { requires Game::plain_state; Game::observation_size; } &&
                    (requires { Game::action_count; } || requires(Game& game) { std::tuple_size<decltype(game.action_bounds())>::value; }) &&
                    !requires(Game& game) { game.is_legal(0); } && !requires { Game::info_names; };

/// A thread for each copy. With no seeds, it steps.
template <class Game>
__global__ void run_copies(KnurlBatch batch, const std::uint8_t* chosen, const std::uint64_t* seeds) {
  const std::size_t copy = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (copy >= batch.copies || chosen[copy] == 0) return;
  Game& game = *reinterpret_cast<Game*>(static_cast<char*>(batch.states) + copy * batch.state_stride);
  const auto keep = [&](const auto& outcome) {
    batch.rewards[copy] = outcome.reward;
    batch.terminated[copy] = outcome.terminated;
    batch.truncated[copy] = outcome.truncated;
  };
  if (seeds != nullptr) {
    game.reset(seeds[copy]);
  } else if constexpr (requires { Game::action_count; }) {
    keep(game.step(static_cast<const std::int32_t*>(batch.actions)[copy]));
  } else {
    constexpr std::size_t width = std::tuple_size_v<decltype(game.action_bounds())>;
    keep(game.step(std::span<const float>(static_cast<const float*>(batch.actions) + copy * width, width)));
  }
  constexpr std::size_t size = Game::observation_size;
  game.observe(std::span<float>(static_cast<float*>(batch.observations) + copy * size, size));
}

template <class Game>
struct OnCuda {
  static std::int32_t reset(const KnurlBatch* batch, const std::uint8_t* chosen, const std::uint64_t* seeds,
                            KnurlMessage* message) {
    constexpr unsigned threads = 64;
    cudaLaunchConfig_t launch{};
    launch.gridDim = dim3((batch->copies + threads - 1) / threads);
    launch.blockDim = dim3(threads);
    launch.stream = cudaStreamLegacy;
    const cudaError_t status = cudaLaunchKernelEx(&launch, run_copies<Game>, *batch, chosen, seeds);
    if (status == cudaSuccess) return KNURL_OK;
    std::snprintf(message->text, message->capacity, "%s", cudaGetErrorString(status));
    return KNURL_FAILED;
  }

  static std::int32_t step(const KnurlBatch* batch, const std::uint8_t* chosen, KnurlMessage* message) {
    return reset(batch, chosen, nullptr, message);
  }
};

}  // namespace knurl::plugin::detail
#pragma GCC visibility pop
