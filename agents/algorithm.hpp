// One row for each AgentType: all that the rest of Knurl knows of an algorithm.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include <functional>
#include "core/archive.hpp"
#include "core/knob.hpp"
#include "core/option.hpp"
#include "envs/wrappers/actions.hpp"
#include "knurl/agents/agent.hpp"
#include "memories/columns.hpp"
#include "nets/estimator.hpp"

namespace knurl {

/// What a run needs of an agent, beyond what a program's own loop does.
class ManagedAgent : public Agent {
 public:
  void act(ArrayView observations, WritableView actions, std::span<const std::uint8_t> masks = {}) final {
    act_in({}, observations, actions, masks);
  }
  void observe(const Transitions& step) final {
    observe_in({}, step);
    count_steps(stride_);
  }
  [[nodiscard]] std::int64_t steps() const final { return steps_; }

  // For copies that do not step together. Each takes turns at these two, and the caller counts the steps.
  virtual void act_in(CopyList copies, ArrayView observations, WritableView actions,
                      std::span<const std::uint8_t> masks) = 0;
  virtual void observe_in(CopyList copies, const Transitions& step) = 0;
  void count_steps(std::int64_t more) { steps_ += more; }

  virtual void persist(const Archive& archive) = 0;
  /// As if the last step had truncated every episode.
  virtual void cut_episodes() = 0;
  /// Those of the last update.
  [[nodiscard]] virtual NamedArrays gradients() = 0;
  [[nodiscard]] virtual std::vector<Knob> knobs() = 0;
  /// One update of the net that acts, toward the actions of a batch that is the size of its own. Returns the loss.
  virtual double imitate(const Columns& examples, float weight) = 0;

  // Either may be empty.
  std::function<void(Columns&)> after_sampling_replay;
  std::function<void()> after_update;

 protected:
  /// `copies` are those of all ranks.
  explicit ManagedAgent(std::size_t copies) : stride_(static_cast<std::int64_t>(copies)) {}
  void persist_steps(const Archive& archive) { archive.number("steps", steps_); }

 private:
  std::int64_t stride_;
  std::int64_t steps_ = 0;
};

/// What an agent is made for. `spaces.copies` are one rank's, while the batch, the memory and the steps are the team's.
struct AgentContext {
  const Spaces& spaces;
  /// Valid, and with its defaults.
  const AgentRecipe& recipe;
  const Team& team;
};

struct AgentPlan {
  /// The first is the one that acts.
  std::vector<EstimatorSpec> nets;
  /// What its replay or rollout takes when full, and the key that sizes that.
  double memory_bytes = 0;
  std::string memory_key = "memory.capacity";
  /// The step of the first update, and the settings that decide it, in words.
  std::int64_t first_update = 0;
  std::string first_update_cause{};
  std::vector<std::string> notes{};
  std::vector<std::string> warnings{};
};

/// What the defaults may depend on.
struct Workload {
  std::int64_t copies = 1;
  /// The budget, or 0 if it is not known.
  std::int64_t steps = 0;
};

/// What the outputs of the net that acts are.
enum class PolicyKind : std::uint8_t {
  action_values,
  /// Logits for each choice, and a mean for each number, which is clipped to its bounds.
  gaussian,
  /// The means, and then their log deviations. A draw passes through tanh.
  squashed_gaussian,
  /// The numbers, before tanh.
  deterministic
};

struct Algorithm {
  std::string_view name;
  std::string_view title;
  /// Its keys under `agent`, after `gamma`.
  Options (*fields)(AgentOptions& options);
  void (*fill_defaults)(AgentRecipe& recipe, const Workload& workload);
  /// Allocates nothing large. Throws OptionError for options that do not go together.
  AgentPlan (*plan)(const AgentContext& context);
  std::unique_ptr<ManagedAgent> (*make)(const AgentContext& context, const AgentPlan& plan);
  /// The default of `env.copies`.
  std::int64_t copies = 1;
  PolicyKind policy = PolicyKind::action_values;
  bool has_replay = true;

  [[nodiscard]] ActionForm action_form() const {
    return policy == PolicyKind::action_values ? ActionForm::list : ActionForm::elements;
  }
};

/// The usual `make`.
template <class Kind>
std::unique_ptr<ManagedAgent> make_as(const AgentContext& context, const AgentPlan& plan) {
  return std::make_unique<Kind>(context, plan);
}

/// In the order of AgentType.
[[nodiscard]] std::span<const Algorithm* const> algorithms();
[[nodiscard]] inline const Algorithm& algorithm_of(AgentType type) {
  return *algorithms()[static_cast<std::size_t>(type)];
}

}  // namespace knurl
