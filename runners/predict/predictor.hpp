// All that predicting sees of an agent or a supervised model: its input's rows, and what its outputs mean.
#pragma once

#include "nets/estimator.hpp"
#include "runners/predict/carried.hpp"
#include "runners/store/checkpoints/saved_model.hpp"
#include "supervised/recipe.hpp"

namespace knurl {

struct OutputColumn {
  std::string name;
  /// What `--outputs` may also call it: prediction, values or box.
  std::string group;
};

class Predictor {
 public:
  virtual ~Predictor() = default;

  /// Takes what is its own from a checkpoint's arrays, and returns the net's.
  [[nodiscard]] virtual NamedArrays keep_statistics(NamedArrays arrays) { return arrays; }
  /// Reads the next batch, as the net takes it. It is empty after the last.
  [[nodiscard]] virtual ArrayView read() = 0;
  /// False for a row of that batch that has too few before it to fill a window.
  [[nodiscard]] virtual bool is_ready(std::size_t /*row*/) const { return true; }
  /// Runs the net on that batch.
  virtual void run(Estimator& net, ArrayView inputs, std::span<float> outputs) { net.predict(inputs, outputs); }
  /// Appends a value for each column.
  virtual void answer(std::size_t row, std::span<const float> outputs, std::vector<Setting>& values) = 0;

  EstimatorSpec spec;
  std::string signature;
  std::vector<OutputColumn> columns;
  /// `read` gives it each row.
  CarriedColumns carried;
};

using Shards = std::vector<supervised::Shard>;

[[nodiscard]] std::unique_ptr<Predictor> make_agent_predictor(const Experiment& experiment, const SavedModel& saved,
                                                              Shards input, const LoadCallbacks& callbacks,
                                                              bool samples);
[[nodiscard]] std::unique_ptr<Predictor> make_supervised_predictor(const Experiment& experiment,
                                                                   const SavedModel& saved, Shards input,
                                                                   const LoadCallbacks& callbacks);

}  // namespace knurl
