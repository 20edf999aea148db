// Training an experiment into a run folder, and scoring a run.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "knurl/runners/experiment.hpp"

namespace knurl {

/// How much goes to stderr.
enum class Verbosity : std::uint8_t { quiet, normal, verbose };

struct TrainRequest {
  /// The run folder.
  std::filesystem::path out{};
  /// Replace the run that is already there. Only files that Knurl wrote are removed.
  bool restart = false;
  Verbosity verbosity = Verbosity::normal;
  /// Asked at every step. Once it is true, the weights are saved and the run ends as `interrupted`.
  std::function<bool()> should_stop = [] { return false; };
};

enum class Status : std::uint8_t { finished, reached_goal, interrupted };

/// What `result.json` holds.
struct Result {
  std::string task{};
  Status status = Status::finished;
  std::filesystem::path run_dir{};
  std::string backend{};
  std::string device{};
  std::int64_t steps = 0;
  std::int64_t updates = 0;
  std::int64_t parameters = 0;
  double train_seconds = 0;
  /// The final evaluation: new episodes from the best checkpoint. Empty if interrupted.
  Metrics metrics{};
};

/// Throws InputError before it writes anything, or Error for a failure while running.
Result train(const Experiment& experiment, const TrainRequest& request);

enum class Checkpoint : std::uint8_t { best, last };

struct EvalRequest {
  /// `KEY=VALUE`, applied to the run's config.
  std::vector<std::string> overrides{};
  /// By default `best`, or `last` where nothing was evaluated.
  std::optional<Checkpoint> checkpoint{};
  /// By default, the run's `eval.episodes` and `seed`, which repeat its final evaluation.
  std::optional<std::int64_t> episodes{};
  std::optional<std::int64_t> seed{};
};

struct Evaluation {
  Checkpoint checkpoint = Checkpoint::best;
  /// The step at which it was saved.
  std::int64_t step = 0;
  Metrics metrics{};
};

[[nodiscard]] Evaluation evaluate(const std::filesystem::path& run, const EvalRequest& request = {});

/// One line of JSON, as `--json` prints it.
[[nodiscard]] std::string to_json(const Result& result);
[[nodiscard]] std::string to_json(const Evaluation& evaluation);

}  // namespace knurl
