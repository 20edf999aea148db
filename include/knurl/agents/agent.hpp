// An agent, for a program that runs its own loop. examples/own_loop.cpp shows one.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "knurl/core/array.hpp"
#include "knurl/core/defaulted.hpp"
#include "knurl/explorations/options.hpp"
#include "knurl/memories/options.hpp"
#include "knurl/memories/transitions.hpp"
#include "knurl/nets/custom.hpp"
#include "knurl/nets/options.hpp"

namespace knurl {

/// `rainbow` is `ddqn` with other defaults.
enum class AgentType : std::uint8_t { dqn, ddqn, rainbow, pqn, ppo, sac, td3 };

/// One number for each action.
struct NoDistribution {
  bool operator==(const NoDistribution&) const = default;
};

/// The chance of each of some evenly spaced returns.
struct C51 {
  std::int64_t atoms = 51;
  double v_min = -10;
  double v_max = 10;
  bool operator==(const C51&) const = default;
};

/// Evenly spaced quantiles of the return.
struct QuantileRegression {
  std::int64_t quantiles = 32;
  double kappa = 1;
  bool operator==(const QuantileRegression&) const = default;
};

using ReturnDistribution = std::variant<NoDistribution, C51, QuantileRegression>;

/// A net that values states or actions. Knurl appends its output layer.
struct CriticOptions {
  std::vector<Layer> layers{};
};

/// The `agent` section of a config. The defaults here are DQN's; docs/reference.md has each algorithm's.
/// Steps are environment steps, summed over copies.
struct AgentOptions {
  /// Unless this or one of DQN's own options is set, an experiment chooses it for the environment.
  Defaulted<AgentType> type = Defaulted<AgentType>::to(AgentType::dqn);
  double gamma = 0.99;
  Defaulted<std::int64_t> n_step = Defaulted<std::int64_t>::to(1);
  std::int64_t warmup_steps = 1000;
  Defaulted<std::int64_t> learn_every_steps = Defaulted<std::int64_t>::to(1);
  std::int64_t updates_per_learn = 1;
  Defaulted<std::int64_t> target_sync_steps = Defaulted<std::int64_t>::to(250);
  /// When set, it takes the place of `target_sync_steps`.
  std::optional<double> target_blend{};
  Defaulted<bool> dueling = Defaulted<bool>::to(false);
  Defaulted<bool> noisy = Defaulted<bool>::to(false);
  double noisy_sigma = 0.5;
  Defaulted<bool> layer_norm = Defaulted<bool>::to(false);
  Defaulted<ReturnDistribution> distribution = Defaulted<ReturnDistribution>::to({});
  bool munchausen = false;
  double munchausen_alpha = 0.9;
  double munchausen_temperature = 0.03;
  double munchausen_clip = -1;
  // For PQN and PPO.
  Defaulted<double> lambda = Defaulted<double>::to(0.65);
  Defaulted<std::int64_t> rollout_steps = Defaulted<std::int64_t>::to(32);
  Defaulted<std::int64_t> passes = Defaulted<std::int64_t>::to(4);
  // For PPO.
  Schedule clip = 0.2;
  Schedule entropy_weight = 0.0;
  double value_weight = 0.5;
  double initial_deviation = 0.6;
  std::optional<double> target_kl{};
  bool shared = false;
  std::int64_t sequence_steps = 32;
  // For PPO, SAC and TD3. By default, a critic has the layers of `net`.
  std::optional<CriticOptions> critic{};
  // For SAC and TD3.
  double dropout = 0;
  std::int64_t dropped_quantiles = 2;
  Defaulted<std::int64_t> policy_delay = Defaulted<std::int64_t>::to(1);
  // For SAC.
  Defaulted<double> initial_temperature = Defaulted<double>::to(1);
  std::optional<double> temperature{};
  std::optional<double> target_entropy{};
  // For TD3.
  double target_noise = 0.2;
  double target_noise_clip = 0.5;
  // For any agent of an experiment.
  std::string demonstrations{};
  std::int64_t cloning_updates = 3000;
  Defaulted<Schedule> cloning_weight = Defaulted<Schedule>::to(1.0);
};

/// All that makes an agent: the config sections of the same names, and `train.batch_size`.
struct AgentRecipe {
  std::int64_t seed = 0;
  AgentOptions agent{};
  Defaulted<MemoryOptions> memory = Defaulted<MemoryOptions>::to({});
  Defaulted<ExplorationOptions> exploration = Defaulted<ExplorationOptions>::to({});
  NetOptions net{};
  Defaulted<LossOptions> loss = Defaulted<LossOptions>::to(AutomaticLoss{});
  OptimizerOptions optimizer{};
  Defaulted<std::int64_t> batch_size = Defaulted<std::int64_t>::to(64);
  RunOptions run{};
  LayerTable custom_layers{};
};

using Metrics = std::map<std::string, double>;

/// Made by `make_agent`. Do not derive from it: it will gain functions. One thread at a time may use it.
///
/// Arguments of the wrong size or type throw InputError. Numbers that are not finite throw Error.
class Agent {
 public:
  virtual ~Agent() = default;

  /// Chooses each copy's action, exploring. `actions` has a row for each copy, of int32 for choices, or of float, which
  /// PPO, SAC and TD3 also take. With `has_masks`, `masks` has `mask_size()` bytes for each copy.
  virtual void act(ArrayView observations, WritableView actions, std::span<const std::uint8_t> masks = {}) = 0;

  /// The best action for any number of rows. It changes nothing, so it has no effect on training. A recurrent net
  /// needs `states`, with `state_size()` numbers for each row. They are 0 as an episode begins, and it moves them on.
  virtual void act_greedily(ArrayView observations, WritableView actions, std::span<const std::uint8_t> masks = {},
                            std::span<float> states = {}) = 0;

  /// The value of each action, for any number of rows, without noise. Of a distribution, its mean. PPO, SAC and TD3
  /// give, for each element of the action, the probability of each choice or else the best number.
  virtual void predict(ArrayView observations, std::span<float> values, std::span<float> states = {}) = 0;

  /// 0 unless it is PPO with a recurrent layer. `act` and `observe` keep each copy's state themselves.
  [[nodiscard]] virtual std::size_t state_size() const = 0;

  /// Records one step of every copy.
  virtual void observe(const Transitions& step) = 0;

  /// Makes the updates and target syncs that have come due since the last call, if any.
  virtual void learn() = 0;

  /// Environment steps observed, summed over copies.
  [[nodiscard]] virtual std::int64_t steps() const = 0;
  [[nodiscard]] virtual std::int64_t updates() const = 0;

  /// Counters, scheduled values, and means such as `loss` since the last call.
  [[nodiscard]] virtual Metrics take_metrics() = 0;

  [[nodiscard]] virtual NamedArrays weights() = 0;
  /// Sets any target nets too. Throws InputError and changes nothing unless the names and shapes are this net's.
  virtual void set_weights(const NamedArrays& weights) = 0;
};

/// Throws OptionError for an option that is out of range, or a net or memory that cannot fit.
[[nodiscard]] std::unique_ptr<Agent> make_agent(const Spaces& spaces, const AgentRecipe& recipe);

}  // namespace knurl
