// An agent, for a program that runs its own loop. examples/own_loop.cpp shows one.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "knurl/core/array.hpp"
#include "knurl/explorations/options.hpp"
#include "knurl/memories/options.hpp"
#include "knurl/memories/transitions.hpp"
#include "knurl/nets/custom.hpp"
#include "knurl/nets/options.hpp"

namespace knurl {

class Archive;

enum class AgentType : std::uint8_t { dqn, ddqn };

/// The `agent` section of a config. Steps are environment steps, summed over copies.
struct AgentOptions {
  AgentType type = AgentType::dqn;
  double gamma = 0.99;
  std::int64_t n_step = 1;
  std::int64_t warmup_steps = 1000;
  std::int64_t learn_every_steps = 1;
  std::int64_t updates_per_learn = 1;
  std::int64_t target_sync_steps = 250;
  /// When set, it takes the place of `target_sync_steps`.
  std::optional<double> target_blend{};
};

/// All that makes an agent: the config sections of the same names, and `train.batch_size`.
struct AgentRecipe {
  std::int64_t seed = 0;
  AgentOptions agent{};
  MemoryOptions memory{};
  ExplorationOptions exploration{};
  NetOptions net{};
  LossOptions loss{};
  OptimizerOptions optimizer{};
  std::int64_t batch_size = 64;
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

  /// The value of each action, for any number of rows.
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

  /// Internal.
  virtual void persist(const Archive& archive) = 0;
  /// Internal. As if the last step had truncated every episode.
  virtual void cut_episodes() = 0;
  /// Internal. Those of the last update.
  [[nodiscard]] virtual NamedArrays gradients() = 0;
};

/// Throws OptionError for an option that is out of range, or a net or memory that cannot fit.
[[nodiscard]] std::unique_ptr<Agent> make_agent(const Spaces& spaces, const AgentRecipe& recipe);

}  // namespace knurl
