#include "envs/env.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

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

    const Space& space = action.space();
    const bool discrete = space.kind == Space::Kind::discrete;
    if (space.has_parts()) throw InputError("parts; expected one array or number");
    if (has_masks && !discrete) throw InputError("masks, which only a discrete space can have");
    if (discrete && static_cast<std::size_t>(space.counts[0]) > most_actions) {
      throw InputError(fmt::format("{} values; expected 1 to {}", space.counts[0], most_actions));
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
  if (space.kind == Space::Kind::box) actions += fmt::format(" from {} to {}", space.low, space.high);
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

std::unique_ptr<Env> make_env(const EnvOptions& options, const std::function<bool()>& should_stop) {
  // Only another process can be stopped when it hangs.
  const bool in_children = options.isolate || options.workers > 1 || options.timeout_seconds > 0;
  if (in_children || !options.gym.empty() || !options.connect.empty()) {
    return make_remote_env(options, false, should_stop);
  }
  return make_plugin_env(find_plugin(options), options.options);
}

}  // namespace knurl
