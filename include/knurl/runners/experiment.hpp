// A whole config, as a struct. docs/reference.md describes each field.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "knurl/agents/agent.hpp"
#include "knurl/agents/self_play.hpp"
#include "knurl/core/defaulted.hpp"
#include "knurl/envs/options.hpp"
#include "knurl/supervised/extensions.hpp"
#include "knurl/supervised/options.hpp"

namespace knurl {

struct TrainOptions {
  Defaulted<std::int64_t> steps = Defaulted<std::int64_t>::to(100'000);
  Defaulted<std::int64_t> batch_size = Defaulted<std::int64_t>::to(64);
  std::optional<double> stop_at{};
  std::int64_t checkpoint_every_steps = 0;
  double checkpoint_every_seconds = 60;
  Defaulted<std::int64_t> summary_every_steps = Defaulted<std::int64_t>::to(1000);
  /// When set, it takes the place of `steps`.
  Defaulted<std::optional<double>> epochs = Defaulted<std::optional<double>>::to({});
  Defaulted<std::optional<std::int64_t>> patience = Defaulted<std::optional<std::int64_t>>::to({});
  double min_improvement = 0;
  bool tensorboard = true;
  std::optional<std::int64_t> histogram_every_steps{};
};

enum class BestIs : std::uint8_t { automatic, lowest, highest };

enum class Teammates : std::uint8_t { automatic, partners, rivals };

struct EvalOptions {
  Defaulted<std::int64_t> every_steps = Defaulted<std::int64_t>::to(10'000);
  std::int64_t episodes = 20;
  std::optional<std::int64_t> max_episode_steps{};
  std::optional<std::int64_t> copies{};
  /// Only what differs from training's. Its `copies`, `wrappers` and `log_info` are not used.
  EnvOptions env{};
  /// When set, it takes the place of `every_steps`.
  Defaulted<std::optional<double>> every_epochs = Defaulted<std::optional<double>>::to({});
  std::string best_by{};
  std::optional<std::int64_t> max_batches{};
  bool sample = false;
  BestIs best_is = BestIs::automatic;
  // For a game.
  std::string opponent = "random";
  Teammates teammates = Teammates::automatic;
  std::string team{};
};

enum class ExportFormat : std::uint8_t { onnx, safetensors, c };

struct ExportOptions {
  ExportFormat format = ExportFormat::onnx;
  std::filesystem::path out{};
  std::string prefix{};
};

/// What you leave unset gets the default that a config would, when it is trained.
struct Experiment {
  std::int64_t version = 1;
  TaskType task = TaskType::agent;
  std::int64_t seed = 0;
  std::string comment{};
  EnvOptions env{};
  AgentOptions agent{};
  Defaulted<MemoryOptions> memory = Defaulted<MemoryOptions>::to({});
  Defaulted<ExplorationOptions> exploration = Defaulted<ExplorationOptions>::to({});
  NetOptions net{};
  Defaulted<LossOptions> loss = Defaulted<LossOptions>::to(AutomaticLoss{});
  OptimizerOptions optimizer{};
  TrainOptions train{};
  EvalOptions eval{};
  RunOptions run{};
  DataOptions data{};
  std::vector<MetricOptions> metrics{};
  std::vector<ObjectiveOptions> objectives{};
  /// No part of a config, which only names them.
  Extensions extensions{};
  std::vector<ExportOptions> exports{};
  std::optional<SelfPlayOptions> self_play{};
};

/// Reads a YAML or JSON config and applies `KEY=VALUE` overrides. Throws InputError, naming the file and line.
[[nodiscard]] Experiment load_experiment(const std::filesystem::path& file,
                                         const std::vector<std::string>& overrides = {});

/// Every setting, defaults included.
[[nodiscard]] std::string to_yaml(Experiment experiment);

}  // namespace knurl
