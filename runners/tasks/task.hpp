// All that the training loop sees of what it trains.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/random.hpp"
#include "knurl/runners/run.hpp"
#include "nets/backends.hpp"
#include "runners/formats/image_grid.hpp"
#include "runners/store/provenance.hpp"
#include "supervised/data/encoding.hpp"
#include "supervised/recipe.hpp"

namespace knurl {

/// What is known of a task before anything large is made.
struct TaskPlan {
  /// For the log: "ddqn on CartPole-v1".
  std::string title;
  NetPlan net;
  /// The inputs and outputs, in words. Weights only serve a task with the same.
  std::string signature;
  BackendChoice backend;
  /// The budget, and what each `advance` adds.
  std::int64_t steps = 0;
  std::int64_t stride = 1;
  /// Steps between evaluations; 0 for none.
  std::int64_t evaluate_every = 0;
  /// The metric that chooses the best checkpoint and meets `stop_at`.
  std::string best_by{};
  bool lower_is_better = false;
  /// What a supervised model learned of its data, for its checkpoints.
  std::string encoding{};
  /// Of what training reads, by the key that names it.
  std::map<std::string, std::string> hashes{};
  /// The same, whatever the seed; and an agent's spaces.
  Sources sources{};
  std::optional<EnvSpec> env{};
  /// The rows that a supervised model has seen, as a file of its checkpoints.
  ModelFile rows{};
  /// For the log.
  std::vector<std::string> notes{};
  /// Whether ranks differ in what they `persist`.
  bool has_state_by_rank = false;
  /// The keys that an agent's task left to Knurl. The experiment now has them as given.
  std::vector<std::string> defaults{};
};

class Task {
 public:
  virtual ~Task() = default;

  [[nodiscard]] virtual const TaskPlan& plan() const = 0;
  [[nodiscard]] virtual std::int64_t steps() const = 0;
  [[nodiscard]] virtual std::int64_t updates() const = 0;

  /// What a new run learns before its first step.
  virtual void pretrain() {}
  /// The least work that adds to `steps`.
  virtual void advance() = 0;
  /// About training since the last call.
  [[nodiscard]] virtual Metrics take_metrics() = 0;

  /// Has no effect on training. Returns nothing if `should_stop` says so first.
  [[nodiscard]] virtual std::optional<Metrics> evaluate(const Random& random,
                                                        const std::function<bool()>& should_stop) = 0;
  /// The same, on some of what it trains on, where that means anything.
  [[nodiscard]] virtual std::optional<Metrics> sample_training(const std::function<bool()>& /*should_stop*/) {
    return Metrics();
  }
  /// The same, on what did not choose the best checkpoint. It fills in the scores alone. An agent's needs only its
  /// Policy.
  [[nodiscard]] virtual std::optional<Evaluation> final_evaluation(const std::function<bool()>& /*should_stop*/) {
    return std::nullopt;
  }

  [[nodiscard]] virtual NamedArrays weights() = 0;
  virtual void set_weights(const NamedArrays& weights) = 0;
  /// Those of the last update.
  [[nodiscard]] virtual NamedArrays gradients() = 0;
  /// What it sees and makes of it, by name; none unless its inputs are pictures. Has no effect on training.
  [[nodiscard]] virtual std::map<std::string, ImageGrid> pictures() = 0;
  /// Scores keep the objectives' first weights, so that they stay comparable.
  [[nodiscard]] virtual std::vector<Knob> knobs() = 0;
  /// Everything that training depends on.
  virtual void persist(const Archive& archive) = 0;
};

struct TaskSetting {
  LoadCallbacks callbacks{};
  /// A supervised task that is made for evaluation takes its checkpoint's encoding, and scores one split.
  std::optional<supervised::Encoding> encoding{};
  std::optional<DataSplit> split{};
  /// Its state will be restored, so it reads no `net.init_from`, and trains with the encoding that it is given.
  bool resumes = false;
  /// Every rank then makes the same calls of the task, but for `gradients` and `pictures`.
  const Team* team = &Team::alone();
};

/// Throws OptionError if so many cannot share it.
void check_ranks(const Experiment& experiment, std::size_t ranks);

// Both fill in the defaults that follow from the environment, the data or `net.init_from`, and throw InputError.

/// Makes every check that `make_task` makes.
[[nodiscard]] TaskPlan plan_task(Experiment& experiment, const TaskSetting& setting = {});

/// It cannot `evaluate` if its `evaluate_every` is 0.
[[nodiscard]] std::unique_ptr<Task> make_task(Experiment& experiment, const TaskSetting& setting = {});

}  // namespace knurl
