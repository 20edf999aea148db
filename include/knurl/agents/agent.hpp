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
enum class AgentType : std::uint8_t { dqn, ddqn, rainbow, pqn };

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

/// The `agent` section of a config. The defaults here are DQN's; docs/reference.md has each algorithm's.
/// Steps are environment steps, summed over copies.
struct AgentOptions {
  AgentType type = AgentType::dqn;
  double gamma = 0.99;
  Defaulted<std::int64_t> n_step = Defaulted<std::int64_t>::to(1);
  std::int64_t warmup_steps = 1000;
  std::int64_t learn_every_steps = 1;
  std::int64_t updates_per_learn = 1;
  std::int64_t target_sync_steps = 250;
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
  // For PQN.
  double lambda = 0.65;
  std::int64_t rollout_steps = 32;
  std::int64_t passes = 4;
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

  /// Chooses each copy's action, exploring. With `has_masks`, `masks` has a byte for each copy and action.
  virtual void act(ArrayView observations, std::span<std::int32_t> actions,
                   std::span<const std::uint8_t> masks = {}) = 0;

  /// The best action for any number of rows. It changes nothing, so it has no effect on training.
  virtual void act_greedily(ArrayView observations, std::span<std::int32_t> actions,
                            std::span<const std::uint8_t> masks = {}) = 0;

  /// The value of each action, for any number of rows, without noise. Of a distribution, its mean.
  virtual void predict(ArrayView observations, std::span<float> values) = 0;

  /// Records one step of every copy.
  virtual void observe(const Transitions& step) = 0;

  /// Makes the updates and target syncs that have come due since the last call, if any.
  virtual void learn() = 0;

  /// Environment steps observed, summed over copies.
  [[nodiscard]] virtual std::int64_t steps() const = 0;
  [[nodiscard]] virtual std::int64_t updates() const = 0;

  /// Counters, scheduled values, and the mean `loss` and `q_value` since the last call.
  [[nodiscard]] virtual Metrics take_metrics() = 0;

  [[nodiscard]] virtual NamedArrays weights() = 0;
  /// Sets the target net too. Throws InputError and changes nothing unless the names and shapes are this net's.
  virtual void set_weights(const NamedArrays& weights) = 0;
};

/// Throws OptionError for an option that is out of range, or a net or memory that cannot fit.
[[nodiscard]] std::unique_ptr<Agent> make_agent(const Spaces& spaces, const AgentRecipe& recipe);

}  // namespace knurl
