// All that acting needs, and all of it is in a checkpoint: there is no simulator, memory or optimizer.
#pragma once

#include <memory>

#include "agents/q_values.hpp"
#include "envs/wrappers/wrappers.hpp"
#include "knurl/agents/agent.hpp"

namespace knurl {

[[nodiscard]] Spaces spaces_of(const EnvSpec& env, const Wrappers& wrappers, std::size_t copies);

class Policy {
 public:
  /// It only plans its net, until it has weights. Throws OptionError.
  Policy(EnvSpec trained_on, const std::vector<Wrapper>& list, const AgentRecipe& recipe);
  Policy(const Policy&) = delete;
  Policy& operator=(const Policy&) = delete;

  /// From a checkpoint's arrays, which hold the wrappers' statistics beside the net's weights.
  void set_weights(const NamedArrays& arrays);

  /// The best action for each row of observations, which have passed the wrappers. `masks` may be empty.
  void act(ArrayView observations, std::span<const std::uint8_t> masks, std::span<std::int32_t> actions);
  /// Of each action, in the rows that it last acted on.
  [[nodiscard]] std::span<const float> values() const { return values_.values(); }

  const EnvSpec env;
  /// Open for one copy.
  Wrappers wrappers;
  const EstimatorSpec net;
  const ValueHead head;

 private:
  RunOptions run_;
  std::unique_ptr<Estimator> estimator_;
  QValues values_;
};

/// Gives `wrappers` their statistics, and returns the other arrays.
[[nodiscard]] NamedArrays take_statistics(NamedArrays arrays, Wrappers& wrappers);
[[nodiscard]] NamedArrays statistics_of(Wrappers& wrappers);

}  // namespace knurl
