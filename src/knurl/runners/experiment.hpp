// A whole config, as a struct. docs/config.md describes each field.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "knurl/agents/agent.hpp"
#include "knurl/envs/options.hpp"

namespace knurl {

enum class TaskType : std::uint8_t { agent };

struct TrainOptions {
  std::int64_t steps = 100'000;
  std::int64_t batch_size = 64;
  std::optional<double> stop_at{};
  std::int64_t checkpoint_every_steps = 0;
  double checkpoint_every_seconds = 60;
  std::int64_t summary_every_steps = 1000;
};

struct EvalOptions {
  std::int64_t every_steps = 10'000;
  std::int64_t episodes = 20;
  std::optional<std::int64_t> max_episode_steps{};
  std::optional<std::int64_t> copies{};
  /// Only what differs from training's. Its `copies`, `wrappers` and `log_info` are not used.
  EnvOptions env{};
};

struct Experiment {
  std::int64_t version = 1;
  TaskType task = TaskType::agent;
  std::int64_t seed = 0;
  std::string comment{};
  EnvOptions env{};
  AgentOptions agent{};
  MemoryOptions memory{};
  ExplorationOptions exploration{};
  NetOptions net{};
  LossOptions loss{};
  OptimizerOptions optimizer{};
  TrainOptions train{};
  EvalOptions eval{};
  RunOptions run{};
};

/// Reads a YAML or JSON config and applies `KEY=VALUE` overrides. Throws InputError, naming the file and line.
[[nodiscard]] Experiment load_experiment(const std::filesystem::path& file,
                                         const std::vector<std::string>& overrides = {});

/// Every setting, defaults included.
[[nodiscard]] std::string to_yaml(Experiment experiment);

}  // namespace knurl
