// Your own code in the training loop. examples/hooks.cpp shows some.
#pragma once

#include <cstdint>
#include <filesystem>

#include "knurl/runners/run.hpp"

namespace knurl {

/// A run in progress, as its hooks see it. Do not derive from it: it will gain functions.
class Training {
 public:
  virtual ~Training() = default;

  [[nodiscard]] virtual const Experiment& experiment() const = 0;
  [[nodiscard]] virtual const std::filesystem::path& folder() const = 0;

  /// Environment steps summed over copies, or a supervised task's updates.
  [[nodiscard]] virtual std::int64_t step() const = 0;
  [[nodiscard]] virtual std::int64_t updates() const = 0;
  [[nodiscard]] virtual std::int64_t budget() const = 0;
  /// Whether this step has reached a new multiple of `period`. With several copies, `step() % period` would miss some.
  [[nodiscard]] virtual bool is_due(std::int64_t period) const = 0;

  [[nodiscard]] virtual NamedArrays weights() = 0;
  /// Numbers of your own, which each checkpoint saves and resuming restores.
  [[nodiscard]] virtual Metrics& memo() = 0;

  /// Saves `last` when this step ends.
  virtual void request_checkpoint() = 0;
  /// Ends the run after this step, as `stopped_early`.
  virtual void stop() = 0;
};

/// Each is called in the order below, and before Knurl's own. What one throws ends the run as a failure.
class Hook {
 public:
  virtual ~Hook() = default;

  /// Also when the run resumes, with a `step()` above 0.
  virtual void on_start(Training& /*run*/) {}

  virtual void on_step(Training& /*run*/) {}
  virtual void on_evaluation(Training& /*run*/, const Metrics& /*scores*/) {}
  /// What is added to `metrics` is logged with the rest.
  virtual void on_summary(Training& /*run*/, Metrics& /*metrics*/) {}
  virtual void on_step_end(Training& /*run*/) {}

  virtual void on_end(Training& /*run*/, Status /*status*/) {}
  /// Not if the run was interrupted. The `Training` is gone by then.
  virtual void on_final_evaluation(const Result& /*result*/) {}
};

}  // namespace knurl
