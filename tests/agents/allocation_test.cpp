// A program of its own, as it replaces operator new.
#include <cstdlib>
#include <new>

#include "runners/tasks/task.hpp"
#include "support/catch.hpp"

namespace {

std::size_t allocations = 0;

void* counted(std::size_t bytes, std::size_t alignment) {
  ++allocations;
  void* memory = nullptr;
  if (posix_memalign(&memory, std::max(alignment, sizeof(void*)), bytes) != 0) throw std::bad_alloc();
  return memory;
}

}  // namespace

// The array and nothrow forms call these.
void* operator new(std::size_t bytes) { return counted(bytes, alignof(std::max_align_t)); }
void* operator new(std::size_t bytes, std::align_val_t to) { return counted(bytes, static_cast<std::size_t>(to)); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::align_val_t /*to*/) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*to*/) noexcept {
  std::free(memory);
}

using namespace knurl;

TEST_CASE("on fused, a step of training allocates nothing") {
  Experiment experiment{.env = {.id = "CartPole-v1", .copies = 3},
                        .agent = {.type = AgentType::ddqn, .n_step = 3, .warmup_steps = 100},
                        .memory = UniformMemory{500},
                        .net = {{Dense{33, Activation::relu, 1e-4, 1e-4}, LayerNorm{Activation::gelu}}},
                        .optimizer = {.clip_norm = 1, .clip_value = 1}};
  const int variant = GENERATE(range(0, 9));
  if (variant == 1) {
    experiment.agent.target_blend = 0.01;
    experiment.exploration = Boltzmann{};
  } else if (variant == 2) {
    experiment.agent = {.type = AgentType::rainbow, .warmup_steps = 100, .munchausen = true};
    experiment.memory = PrioritizedMemory{500};
    experiment.exploration = EzGreedy{};
  } else if (variant == 3) {
    experiment.agent = {.type = AgentType::pqn, .rollout_steps = 2};
  } else if (variant >= 4) {
    if (variant > 4) experiment.env = {.id = "Pendulum-v1", .copies = 3, .wrappers = {NormalizeRewards{}}};
    experiment.train.batch_size = 6;
    experiment.agent = {.type = AgentType::ppo, .rollout_steps = 2, .shared = variant == 4};
    if (variant == 8) experiment.net.layers = {Gru{9}, Lstm{5}};
    if (variant == 6) {
      experiment.agent = {
          .type = AgentType::sac, .warmup_steps = 100, .distribution = QuantileRegression{5}, .dropout = 0.1};
    }
    if (variant == 7) experiment.agent = {.type = AgentType::td3, .n_step = 3, .warmup_steps = 100};
    if (variant == 7) experiment.memory = PrioritizedMemory{500};
  }
  const std::size_t at_first = allocations;
  const auto task = make_task(experiment);
  const std::size_t when_made = allocations;
  while (task->steps() < 2000) task->advance();
  const std::size_t at_last = allocations;

  CHECK(when_made > at_first);
  CHECK(at_last == when_made);
  CHECK(task->updates() > 1000);
}
