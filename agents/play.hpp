// An agent in an environment: one step of training, and whole episodes for a score.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "envs/driver.hpp"
#include "knurl/agents/agent.hpp"

namespace knurl {

[[nodiscard]] Spaces spaces_of(const EnvSpec& spec, const Wrappers& wrappers, std::size_t copies);
[[nodiscard]] inline Spaces spaces_of(const EnvDriver& env) {
  return spaces_of(env.spec(), env.wrappers(), env.copies());
}

/// Act, observe and learn. `actions` is scratch space, with an element for each copy.
void train_one_step(Agent& agent, EnvDriver& env, std::span<std::int32_t> actions);

/// Plays `episodes` new episodes greedily, and returns `mean_return` and its companions; or nothing, if `should_stop`
/// said so first. Each copy has a fixed share of the episodes: taking the first to end would favour short ones.
[[nodiscard]] std::optional<Metrics> score(Agent& agent, EnvDriver& env, std::size_t episodes, const Random& seeds,
                                           const std::function<bool()>& should_stop);

/// What its wrappers have learned.
[[nodiscard]] NamedArrays statistics_of(EnvDriver& env);
/// From a checkpoint, which holds those beside the net's.
void set_weights(Agent& agent, EnvDriver& env, const NamedArrays& weights);

}  // namespace knurl
