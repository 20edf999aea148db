// What agents with an actor share: acting, remembering and their weights. Each has its own `learn`.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "agents/algorithm.hpp"
#include "agents/policy_head.hpp"
#include "agents/recurrent_state.hpp"
#include "core/parallel.hpp"
#include "core/running_mean.hpp"
#include "explorations/noise.hpp"
#include "memories/memory.hpp"

namespace knurl {

[[nodiscard]] Option critic_field(AgentOptions& options);

/// `batch_rows` are those of all ranks.
[[nodiscard]] EstimatorSpec spec_of(const AgentContext& context, NetPlan net, std::size_t batch_rows);
/// Its outputs are the head's, and then `extra_outputs`.
[[nodiscard]] NetPlan plan_actor(const AgentContext& context, std::size_t extra_outputs = 0,
                                 const NetChanges& changes = {});
/// The layers of `agent.critic`, or else of `net`.
[[nodiscard]] std::vector<Layer> critic_layers(const AgentRecipe& recipe);
[[nodiscard]] NetPlan plan_critic(const AgentRecipe& recipe, std::vector<Layer> layers, const NetInput& input,
                                  std::size_t outputs, const NetChanges& changes = {});

/// Among its weights, the actor's have plain names, and all others have a slash.
class ActorCritic : public ManagedAgent {
 public:
  ActorCritic(const ActorCritic&) = delete;
  ActorCritic& operator=(const ActorCritic&) = delete;

  void act_in(CopyList copies, ArrayView observations, WritableView actions,
              std::span<const std::uint8_t> masks) override;
  void act_greedily(ArrayView observations, WritableView actions, std::span<const std::uint8_t> masks = {},
                    std::span<float> states = {}) override;
  void predict(ArrayView observations, std::span<float> values, std::span<float> states = {}) override;
  void observe_in(CopyList copies, const Transitions& step) override;

  [[nodiscard]] std::size_t state_size() const override { return actor_state.width(); }
  [[nodiscard]] Metrics take_metrics() override;

  [[nodiscard]] NamedArrays weights() override;
  void set_weights(const NamedArrays& weights) override;
  void persist(const Archive& archive) override;
  void cut_episodes() override;
  [[nodiscard]] NamedArrays gradients() override;
  [[nodiscard]] std::vector<Knob> knobs() override;
  double imitate(const Columns& examples, float weight) override;

 protected:
  /// `batch_rows` are those of all ranks.
  ActorCritic(const AgentContext& context, const EstimatorSpec& actor_spec, std::size_t batch_rows);

  [[nodiscard]] virtual Memory& memory() = 0;
  /// One copy's action, for the state that `head` has read.
  virtual void explore(std::span<const float> normals, std::span<float> action) = 0;
  /// Comes once a step has passed its checks, before the memory has it.
  virtual void before_storing(CopyList /*copies*/, const Transitions& /*step*/) {}
  /// Saves or restores the weights that are in no net.
  virtual void exchange_parameters(const Archive& /*archive*/) {}

  /// Makes a net that is saved with the agent. Its weights are 0.
  Estimator& add_net(const std::string& name, const EstimatorSpec& spec);
  /// Likewise, one that follows `source`.
  Estimator& add_target(const std::string& name, const Estimator& source);
  void blend_targets(double share);
  /// Calls `use` with the number of each of one or two nets: at once, if that pays for the first of them.
  static void for_nets(std::size_t count, const Estimator& first, const auto& use) {
    if (count > 1 && first.gains_beside_another()) return in_parallel(count, use);
    for (std::size_t i = 0; i < count; ++i) use(i);
  }
  /// A mean that is reported and saved under this name.
  [[nodiscard]] RunningMean& add_metric(const std::string& name) { return means_[name]; }

  [[nodiscard]] double learning_rate() const;
  [[nodiscard]] const Team& team() const { return team_; }

 private:
  struct Net {
    std::string name;
    std::unique_ptr<Estimator> estimator;
    const Estimator* source = nullptr;
  };

  /// Of `copies`, or else with the caller's `states`.
  void compute(ArrayView observations, std::size_t rows, std::variant<CopyList, std::span<float>> state);
  template <class Choose>
  void choose_actions(ArrayView observations, WritableView actions, std::span<const std::uint8_t> masks,
                      std::variant<CopyList, std::span<float>> state, const Choose& choose);
  void restore_weights(const NamedArrays& weights);

  const Team& team_;
  RunOptions run_;
  std::vector<Net> nets_;
  std::map<std::string, RunningMean> means_;

 protected:
  /// They have `action`.
  const Spaces spaces;
  AgentOptions options;
  PolicyHead head;
  Estimator& actor;
  RecurrentState actor_state;
  ActionNoise noise;
  Random random;
  /// The step at which schedules are read.
  std::int64_t learned_until = 0;
  Columns batch;
  /// This rank's share of a batch's rows.
  const float share;

 private:
  std::vector<float> outputs_;
  /// What `act` last chose, before it was clipped and scaled.
  std::vector<float> drawn_;
  std::vector<float> stored_;
  std::vector<float> best_;
};

}  // namespace knurl
