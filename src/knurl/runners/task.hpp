// Internal. All that the training loop sees of what it trains.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "knurl/core/random.hpp"
#include "knurl/nets/plan.hpp"
#include "knurl/runners/experiment.hpp"

namespace knurl {

/// What is known of a task before anything large is made.
struct TaskPlan {
  /// For the log: "ddqn on CartPole-v1".
  std::string title;
  NetPlan net;
  /// The inputs and outputs, in words. Weights only serve a task with the same.
  std::string signature;
};

class Task {
 public:
  virtual ~Task() = default;

  [[nodiscard]] virtual const TaskPlan& plan() const = 0;
  [[nodiscard]] virtual std::int64_t steps() const = 0;
  [[nodiscard]] virtual std::int64_t updates() const = 0;

  /// The least work that adds to `steps`.
  virtual void advance() = 0;
  /// About training since the last call.
  [[nodiscard]] virtual Metrics take_metrics() = 0;

  /// Has no effect on training. Returns nothing if `should_stop` says so first.
  [[nodiscard]] virtual std::optional<Metrics> evaluate(const Random& random,
                                                        const std::function<bool()>& should_stop) = 0;
  /// The number in an evaluation that chooses the best checkpoint and meets `stop_at`. Higher is better.
  [[nodiscard]] virtual double score(const Metrics& evaluation) const = 0;

  [[nodiscard]] virtual NamedArrays weights() = 0;
  virtual void set_weights(const NamedArrays& weights) = 0;
  /// Everything that training depends on.
  virtual void persist(const Archive& archive) = 0;
};

enum class Purpose : std::uint8_t { training, evaluation };

/// Makes every check that `make_task` makes for training. Throws OptionError.
[[nodiscard]] TaskPlan plan_task(const Experiment& experiment);

/// A task made for evaluation cannot `advance` or `persist`. One made for training cannot `evaluate` if
/// `eval.every_steps` is 0.
[[nodiscard]] std::unique_ptr<Task> make_task(const Experiment& experiment, Purpose purpose,
                                              const std::function<bool()>& should_stop = {});

}  // namespace knurl
