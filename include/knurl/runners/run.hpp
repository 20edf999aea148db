// Training an experiment into a run folder; scoring a run, predicting with one, and exporting one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "knurl/runners/experiment.hpp"

namespace knurl {

/// How much goes to stderr.
enum class Verbosity : std::uint8_t { quiet, normal, verbose };

class Hook;

struct TrainRequest {
  /// The run folder.
  std::filesystem::path out{};
  /// Replace the run that is already there, which would otherwise resume. Only files that Knurl wrote are removed.
  bool restart = false;
  Verbosity verbosity = Verbosity::normal;
  /// Asked at every step. Once it is true, the run is saved and the run ends as `interrupted`.
  std::function<bool()> should_stop = [] { return false; };
  /// See hook.hpp.
  std::vector<std::shared_ptr<Hook>> hooks{};
  /// The file that the experiment was read from, if any. The program keeps its default folder for that file.
  std::filesystem::path config{};
};

enum class Status : std::uint8_t { finished, reached_goal, interrupted, stopped_early };

/// A row for each true class, and a column for each predicted one. With several labels, a row for each: its true
/// negatives, false positives, false negatives and true positives.
using ConfusionMatrix = std::vector<std::vector<std::int64_t>>;

struct SplitScores {
  Metrics metrics{};
  /// Empty unless it is among the config's metrics.
  ConfusionMatrix confusion_matrix{};
};

/// What a supervised task's evaluation has besides its `metrics`.
struct SupervisedScores {
  /// The one that those are for.
  DataSplit split = DataSplit::test;
  std::map<DataSplit, SplitScores> splits{};
  /// The classes, in order.
  std::vector<std::string> labels{};
  /// What needs no model: `majority`, `mean` or `last value`; and its metrics on the rows of `split`. Empty for an
  /// autoencoder.
  std::string baseline{};
  Metrics baseline_metrics{};
};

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
  /// The final evaluation of the best checkpoint: on new episodes, or the test split. Empty if interrupted.
  Metrics metrics{};
  std::optional<SupervisedScores> supervised{};
  /// Which rows or episodes `metrics` are from, in words.
  std::string scored_on{};
  /// The metric that chose `best`, and its direction.
  std::string best_by{};
  bool lower_is_better = false;
  std::vector<std::string> warnings{};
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
  /// By default the test split, or else validation, or else training's.
  std::optional<DataSplit> split{};
  /// Those that the run was trained with.
  Extensions extensions{};
  Verbosity verbosity = Verbosity::quiet;
  /// `random` or `file.py:function`, to act in place of a checkpoint. A config's path may then stand for the run.
  std::string policy{};
  /// Where to write the episodes, for `agent.demonstrations`.
  std::filesystem::path record{};
};

/// One episode of an agent's evaluation.
struct EpisodeScore {
  std::uint64_t seed = 0;
  double total_reward = 0;
  std::int64_t steps = 0;
  /// The environment's own numbers at its last step.
  Metrics info{};
};

struct Evaluation {
  Checkpoint checkpoint = Checkpoint::best;
  /// The step at which it was saved.
  std::int64_t step = 0;
  Metrics metrics{};
  std::optional<SupervisedScores> supervised{};
  std::string scored_on{};
  std::vector<std::string> warnings{};
  /// In the order of their seeds, so that two evaluations' rows match.
  std::vector<EpisodeScore> episodes{};
  /// The request's.
  std::string policy{};
};

[[nodiscard]] Evaluation evaluate(const std::filesystem::path& run, const EvalRequest& request = {});

struct PredictRequest {
  /// A file, folder or glob; or else `rows`.
  std::filesystem::path input{};
  std::shared_ptr<const DataSet> rows{};
  /// Columns, groups of them, or layers. By default, every column.
  std::vector<std::string> outputs{};
  /// As in an EvalRequest.
  std::vector<std::string> overrides{};
  std::optional<Checkpoint> checkpoint{};
  Extensions extensions{};
  Verbosity verbosity = Verbosity::quiet;
  /// Draws PPO's or SAC's actions from the policy, in place of the best.
  bool sample = false;
};

/// What `knurl predict` writes. A value is a number, or a label's text, or empty text where there is none.
struct Predictions {
  std::vector<std::string> columns{};
  std::vector<std::vector<Setting>> rows{};
};

[[nodiscard]] Predictions predict(const std::filesystem::path& run, const PredictRequest& request);

struct ExportRequest {
  ExportFormat format = ExportFormat::onnx;
  std::filesystem::path out{};
  /// For C: what begins each name. By default, the file's name.
  std::string prefix{};
  /// As in an EvalRequest.
  std::vector<std::string> overrides{};
  std::optional<Checkpoint> checkpoint{};
  Extensions extensions{};
};

struct Exported {
  Checkpoint checkpoint = Checkpoint::best;
  /// The step at which it was saved.
  std::int64_t step = 0;
  std::vector<std::string> warnings{};
};

/// Throws InputError, and leaves no file, if the format cannot hold the model.
Exported export_model(const std::filesystem::path& run, const ExportRequest& request);

/// One line of JSON, as `--json` prints it.
[[nodiscard]] std::string to_json(const Result& result);
[[nodiscard]] std::string to_json(const Evaluation& evaluation);

}  // namespace knurl
