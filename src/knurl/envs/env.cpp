#include "knurl/envs/env.hpp"

#include <functional>
#include <numeric>

#include "knurl/envs/loader.hpp"
#include "knurl/envs/plugin_env.hpp"

namespace knurl {

std::size_t EnvSpec::observation_size() const {
  return std::reduce(observation_shape.begin(), observation_shape.end(), std::size_t{1}, std::multiplies());
}

Section describe(EnvOptions& options) {
  const auto fields = [&options] {
    return Options{
        {"id", &options.id, "A bundled environment"},
        {"plugin", &options.plugin, "A plugin's shared library, in place of `id`"},
        {"name", &options.name, "The environment to take from a plugin that holds several"},
        {"options", &options.options, "The environment's own options"},
        {"copies", &options.copies, "Copies that step together", at_least(1).up_to(65'536)},
        {"max_episode_steps", &options.max_episode_steps, "The time limit, in place of the environment's; 0 for none",
         at_least(0)},
    };
  };
  const auto check = [&options] {
    if (options.id.empty() && options.plugin.empty()) {
      throw OptionError("", "names no environment; expected an id, such as CartPole-v1, or a plugin");
    }
    if (!options.name.empty() && options.plugin.empty()) {
      throw OptionError("name", "chooses among a plugin's environments, and there is no plugin; remove it");
    }
  };
  return {.fields = fields, .rivals = {"id", "plugin"}, .check = check};
}

std::unique_ptr<Env> make_env(const EnvOptions& options) {
  const KnurlEnv& plugin =
      options.plugin.empty() ? find_bundled(options.id) : find_in_plugin(options.plugin, options.name);
  return make_plugin_env(plugin, options.options);
}

}  // namespace knurl
