// A whole config, as a struct. docs/reference.md describes each field.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "knurl/agents/agent.hpp"
#include "knurl/envs/options.hpp"
#include "knurl/supervised/extensions.hpp"
#include "knurl/supervised/options.hpp"

namespace knurl {

struct TrainOptions {
  std::int64_t steps = 100'000;
  std::int64_t batch_size = 64;
  std::optional<double> stop_at{};
  std::int64_t checkpoint_every_steps = 0;
  double checkpoint_every_seconds = 60;
  std::int64_t summary_every_steps = 1000;
  /// When set, it takes the place of `steps`.
  std::optional<double> epochs{};
  std::optional<std::int64_t> patience{};
  double min_improvement = 0;
  bool tensorboard = true;
  std::optional<std::int64_t> histogram_every_steps{};
};

struct EvalOptions {
  std::int64_t every_steps = 10'000;
  std::int64_t episodes = 20;
  std::optional<std::int64_t> max_episode_steps{};
  std::optional<std::int64_t> copies{};
  /// Only what differs from training's. Its `copies`, `wrappers` and `log_info` are not used.
  EnvOptions env{};
  /// When set, it takes the place of `every_steps`.
  std::optional<double> every_epochs{};
  std::string best_by{};
  std::optional<std::int64_t> max_batches{};
};

enum class ExportFormat : std::uint8_t { onnx, safetensors, c };

struct ExportOptions {
  ExportFormat format = ExportFormat::onnx;
  std::filesystem::path out{};
  std::string prefix{};
};

/// Some defaults follow from `task`, so give that in the initializer: `Experiment{.task = TaskType::classifier}`.
/// A supervised task's `train.steps` and `eval.every_steps` start at -1, which means 10 epochs, and each epoch.
struct Experiment {
  std::int64_t version = 1;
  TaskType task = TaskType::agent;
  std::int64_t seed = 0;
  std::string comment{};
  EnvOptions env{};
  AgentOptions agent{};
  MemoryOptions memory = agent.usual_memory();
  ExplorationOptions exploration = agent.usual_exploration();
  NetOptions net{};
  LossOptions loss = usual_loss(task);
  OptimizerOptions optimizer{};
  TrainOptions train = usual_train(task);
  EvalOptions eval = usual_eval(task);
  RunOptions run = usual_run(task);
  DataOptions data{};
  std::vector<MetricOptions> metrics{};
  std::vector<ObjectiveOptions> objectives{};
  /// No part of a config, which only names them.
  Extensions extensions{};
  std::vector<ExportOptions> exports{};

 private:
  static LossOptions usual_loss(TaskType task);
  static TrainOptions usual_train(TaskType task);
  static EvalOptions usual_eval(TaskType task);
  static RunOptions usual_run(TaskType task);
};

/// Reads a YAML or JSON config and applies `KEY=VALUE` overrides. Throws InputError, naming the file and line.
[[nodiscard]] Experiment load_experiment(const std::filesystem::path& file,
                                         const std::vector<std::string>& overrides = {});

/// Every setting, defaults included.
[[nodiscard]] std::string to_yaml(Experiment experiment);

}  // namespace knurl
