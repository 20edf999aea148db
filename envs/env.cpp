#include "envs/env.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>

#include "core/option.hpp"
#include "envs/forwarding_env.hpp"
#include "envs/game.hpp"
#include "envs/loader.hpp"
#include "envs/plugin_env.hpp"
#include "envs/remote/remote_env.hpp"

namespace knurl {

void EnvSpec::set_spaces(const SpaceReader& read_observation, const SpaceReader& read_action) {
  std::string_view reading = "observation";
  try {
    NestingLimit limit;
    observation = Layout(read_observation(limit));
    reading = "action";
    action = Layout(read_action(limit));

    if (has_masks && action.choices().empty()) throw InputError("masks, which only discrete actions can have");
    if (action.mask_bytes() > most_actions) {
      throw InputError(fmt::format("{} values; expected 1 to {}, so split the choice into the parts of a MultiDiscrete",
                                   action.mask_bytes(), most_actions));
    }
  } catch (const InputError& error) {
    throw OptionError("env", fmt::format("{} has an {} space with {}", id, reading, error.what()));
  }
}

std::string EnvSpec::signature() const {
  const Space& space = action.space();
  std::string actions = in_words(space) + " actions";
  if (space.kind == Space::Kind::discrete) {
    actions = fmt::format("{} actions from {}", space.counts[0], space.starts[0]);
  }
  // The bounds decide what each discretized action means.
  for (const Leaf& leaf : action.leaves()) {
    if (leaf.space.kind == Space::Kind::box) actions += fmt::format(" from {} to {}", leaf.space.low, leaf.space.high);
  }
  for (const Player& player : players) actions += fmt::format(", {} of team {}", player.name, player.team);
  return fmt::format("{} observations, {}", in_words(observation.space()), actions);
}

StepResult::StepResult(const EnvSpec& spec, std::size_t copies)
    : next{std::vector<std::uint8_t>(copies * spec.observation.bytes()),
           std::vector<std::uint8_t>(copies * spec.mask_bytes())},
      rewards(copies),
      terminated(copies),
      truncated(copies),
      info(copies * spec.info_names.size()) {}

void StepResult::clear() {
  std::ranges::fill(rewards, 0.0F);
  std::ranges::fill(terminated, std::uint8_t{0});
  std::ranges::fill(truncated, std::uint8_t{0});
  std::ranges::fill(info, 0.0F);
}

std::optional<PythonSource> python_source(const EnvOptions& options) {
  if (!options.open_spiel.empty()) return PythonSource{"open_spiel", options.open_spiel};
  if (!options.pettingzoo.empty()) return PythonSource{"pettingzoo", options.pettingzoo};
  return options.gym.empty() ? std::nullopt : std::optional(PythonSource{"gym", options.gym});
}

Settings options_with_secrets(const EnvOptions& options) {
  Settings all = options.options;
  for (const auto& [name, setting] : options.secrets) {
    const std::string& variable = std::get<std::string>(setting);
    const char* value = std::getenv(variable.c_str());
    if (value == nullptr) {
      throw OptionError(join_key("env.secrets", name), "names an environment variable that is not set");
    }
    all[name] = std::string(value);
  }
  return all;
}

std::unique_ptr<Env> make_env(const EnvOptions& options, const std::function<bool()>& should_stop) {
  // Only another process can be stopped when it hangs.
  const bool in_children = options.isolate || options.workers > 1 || options.timeout_seconds > 0;
  const bool is_remote = in_children || python_source(options) || !options.connect.empty();
  std::unique_ptr<Env> env = is_remote ? make_remote_env(options, false, should_stop)
                                       : make_plugin_env(find_plugin(options), options_with_secrets(options));
  EnvSpec spec = env->spec();
  assign_teams(options.teams, spec);
  // A Python worker leaves them out itself, as the protocol may have no way to describe them.
  std::vector<std::string> left_out = python_source(options) ? std::vector<std::string>() : options.leave_out;
  for (const std::string& name : spec.is_game() ? std::exchange(left_out, {}) : std::vector<std::string>()) {
    for (std::size_t player = 0; player < spec.players.size(); ++player) {
      left_out.push_back(fmt::format("{}.{}", player, name));
    }
  }
  if (left_out.empty() && options.teams.empty()) return env;
  try {
    spec.observation = spec.observation.without(left_out);
  } catch (const InputError& error) {
    throw OptionError("env.leave_out", error.what());
  }
  return std::make_unique<ForwardingEnv>(std::move(spec), std::move(env));
}

}  // namespace knurl
