// An agent in an environment: one step of training, and whole episodes for a score.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "agents/policy.hpp"
#include "envs/driver.hpp"
#include "envs/info_log.hpp"
#include "knurl/agents/agent.hpp"

namespace knurl {

[[nodiscard]] inline Spaces spaces_of(const EnvDriver& env) {
  return spaces_of(env.spec(), env.wrappers(), env.copies());
}

/// The last two give the same weights: the agent learns from all but the step that it has just chosen.
enum class Learning : std::uint8_t { after_step, before_step, during_step };

/// Act, observe and learn. `actions` is scratch space, with a row for each copy.
void train_one_step(Agent& agent, EnvDriver& env, WritableView actions, Learning learning = Learning::after_step);

struct ScoreRequest {
  std::size_t episodes;
  Random seeds;
  /// The driver's time limit is only Knurl's guard against endless episodes. Once it cuts one, no other begins.
  bool is_guarded = false;
  /// Takes each episode's last numbers, unless it is null.
  InfoLog* info = nullptr;
  /// Unless it is empty, it is told of each episode that counts, with that row of numbers.
  std::function<void(const Episode&, std::span<const float>)> on_episode{};
};

/// Writes each copy's action.
using Chooser = std::function<void(std::span<float>)>;

/// Steps every copy, and returns the episodes that this ended.
using Stepper = std::function<std::span<const Episode>()>;
[[nodiscard]] Stepper stepper_of(Chooser choose, EnvDriver& env);

/// Plays new episodes, and returns `mean_return` and its companions; or nothing, if `should_stop` said so
/// first. Each copy has a fixed share of the episodes: taking the first to end would favour short ones.
[[nodiscard]] std::optional<Metrics> score(const Stepper& step, EnvDriver& env, const ScoreRequest& request,
                                           const std::function<bool()>& should_stop);

/// The driver takes the statistics of the policy's wrappers.
[[nodiscard]] Chooser chooser_of(Policy& policy, EnvDriver& env);

}  // namespace knurl
