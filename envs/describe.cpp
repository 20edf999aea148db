#include "envs/describe.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/files.hpp"
#include "envs/env.hpp"
#include "envs/remote/limits.hpp"
#include "knurl/core/error.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

const std::vector<std::string_view> sources{"id", "plugin", "gym", "pettingzoo", "open_spiel", "connect"};

bool names_an_env(const EnvOptions& options) {
  return !options.id.empty() || !options.plugin.empty() || python_source(options) || !options.connect.empty();
}

std::string anchor_gym(const std::string& text, const fs::path& folder) {
  return text.find(".py:") == std::string::npos ? text : path_from(folder, text).string();
}

/// A bare name is looked for on PATH.
std::string anchor_program(const std::string& text, const fs::path& folder) {
  return text.find('/') == std::string::npos ? text : path_from(folder, text).string();
}

/// What `eval.env` has too.
Options source_fields(EnvOptions& options, const EnvOptions& base) {
  const auto is_gym = [&options, &base] { return python_source(names_an_env(options) ? options : base).has_value(); };
  return {
      {"id", &options.id, "A bundled environment"},
      {"plugin", &options.plugin, "A plugin's shared library, in place of `id`"},
      {.name = "gym",
       .value = &options.gym,
       .help = "A Gymnasium id, `module:Id` or `file.py:function`, in place of `id`",
       .anchor = anchor_gym},
      {.name = "pettingzoo",
       .value = &options.pettingzoo,
       .help = "A `module:function` or `file.py:function` that makes a PettingZoo game, in place of `id`",
       .anchor = anchor_gym},
      {"open_spiel", &options.open_spiel, "One of OpenSpiel's games, in place of `id`"},
      {"connect", &options.connect, "A server's ZeroMQ address, in place of `id`"},
      {"name", &options.name, "The environment to take from a plugin that holds several"},
      {"options", OpenMap{&options.options, &options.json_options, is_gym}, "The environment's own options"},
      {"secrets", OpenMap{&options.secrets, nullptr},
       "From an option's name to the environment variable that holds its value, which is never stored"},
      {"max_episode_steps", &options.max_episode_steps, "The time limit, in place of the environment's; 0 for none",
       at_least(0)},
      {"workers", &options.workers, "Processes to spread the copies over; by default 1",
       at_least(1).up_to(remote::most_workers)},
      {"isolate", &options.isolate, "Runs a plugin in child processes"},
      {"timeout_seconds", &options.timeout_seconds,
       "For each call to another process; by default 60, and 0 for none. Setting it isolates a plugin",
       at_least(0).up_to(1e6)},
      {"shared_memory", &options.shared_memory, "For observations from other processes on this machine"},
      {.name = "python", .value = &options.python, .help = "The interpreter for `gym`", .anchor = anchor_program},
      defaulted("working_folder", options.working_folder,
                "Where `gym` is started; by default, where training first was"),
      {"server_key", &options.server_key, "For `connect`: the file of the server's public key"},
      {"client_key", &options.client_key, "For `connect`: the file of this client's secret key"},
  };
}

void check_source(const EnvOptions& options) {
  if (!names_an_env(options)) {
    throw OptionError("", "names no environment; expected an id, such as CartPole-v1, or a plugin, gym or connect");
  }
  if (!options.name.empty() && options.plugin.empty()) {
    throw OptionError("name", "chooses among a plugin's environments, and there is no plugin; remove it");
  }
  if (!options.json_options.empty() && !python_source(options)) {
    throw OptionError(join_key("options", options.json_options.begin()->first),
                      "found a list or map, which only gym takes; expected a number, text, true or false");
  }
  for (const auto& [name, variable] : options.secrets) {
    if (!std::holds_alternative<std::string>(variable)) {
      throw OptionError(join_key("secrets", name), "expected the name of an environment variable");
    }
    if (options.options.contains(name)) {
      throw OptionError(join_key("secrets", name), "is among the options too; keep one");
    }
  }
  if (options.gym.ends_with(".py")) {
    throw OptionError("gym", fmt::format("found {}; expected file.py:function", quote(options.gym)));
  }
  if (!options.pettingzoo.empty() && options.pettingzoo.find(':') == std::string::npos) {
    throw OptionError("pettingzoo",
                      fmt::format("found {}; expected module:function, as in mpe2.simple_spread_v4:parallel_env, "
                                  "or file.py:function",
                                  quote(options.pettingzoo)));
  }
  if (options.server_key.empty() != options.client_key.empty()) {
    throw OptionError(options.server_key.empty() ? "server_key" : "client_key",
                      "is missing; CURVE needs both server_key and client_key");
  }
}

Option on_replay(auto& wrapper) {
  return {"on_replay", &wrapper.on_replay,
          "A replay keeps raw values, and each batch is scaled by the newest statistics"};
}

Option epsilon_of(auto& wrapper) {
  return {"epsilon", &wrapper.epsilon,
          "Added to the variance. Where Knurl adds the wrapper it is 1e-30, for tiny units",
          at_least(1e-60).up_to(1e60)};
}

Options fields_of(NormalizeObservations& wrapper) {
  return {{"clip", &wrapper.clip, "The most standard deviations from the mean", above(0)},
          on_replay(wrapper),
          epsilon_of(wrapper)};
}

Options fields_of(StackFrames& wrapper) {
  return {{"frames", &wrapper.frames, "Observations in the stack, the oldest first", at_least(1).up_to(1024)}};
}

Options fields_of(Grayscale& /*wrapper*/) { return {}; }

Options fields_of(Resize& wrapper) {
  return {{"height", &wrapper.height, "In pixels", at_least(1).up_to(16'384)},
          {"width", &wrapper.width, "In pixels", at_least(1).up_to(16'384)}};
}

Options fields_of(ScaleRewards& wrapper) {
  return {{.name = "factor", .value = &wrapper.factor, .help = "Multiplies each reward", .required = true}};
}

Options fields_of(ClipRewards& wrapper) {
  return {{"low", &wrapper.low, "The least reward"}, {"high", &wrapper.high, "The greatest reward"}};
}

Options fields_of(RepeatActions& wrapper) {
  return {{"times", &wrapper.times, "The environment's steps for each action", at_least(1).up_to(1000)}};
}

Options fields_of(BoundActions& wrapper) {
  return {{"low", &wrapper.low, "The least of each element of a box, unless its own is greater"},
          {"high", &wrapper.high, "The greatest, unless its own is less"}};
}

Options fields_of(NormalizeRewards& wrapper) {
  return {{"clip", &wrapper.clip, "The largest reward, once it is divided by the deviation of returns", above(0)},
          on_replay(wrapper),
          epsilon_of(wrapper)};
}

Options fields_of(DiscretizeActions& wrapper) {
  return {{"bins", &wrapper.bins, "Evenly spaced values for each element of a box, its bounds included",
           at_least(2).up_to(1 << 20)}};
}

List stages_of(EnvOptions& env) {
  const auto item = [&env](std::size_t index) { return Option{"", describe(env.curriculum.at(index), env)}; };
  return {[&env] { return env.curriculum.size(); }, [&env](std::size_t size) { env.curriculum.assign(size, {}); },
          item};
}

void check_stages(const EnvOptions& env) {
  for (std::size_t i = 0; i < env.curriculum.size(); ++i) {
    const std::string key = fmt::format("curriculum.{}", i);
    const std::int64_t start = i == 0 ? 0 : env.curriculum[i - 1].until_step;
    if (env.curriculum[i].until_step <= start) {
      throw OptionError(key + ".until_step", fmt::format("found {}; expected a step after {}, where this stage begins",
                                                         env.curriculum[i].until_step, start));
    }
    try {
      std::ignore = in_stage(env, i);
    } catch (const OptionError& error) {
      throw OptionError(join_key(key, error.key()), error.problem());
    }
  }
}

}  // namespace

Section describe(CurriculumStage& stage, const EnvOptions& env) {
  return {.fields = [&stage, &env] {
    return Options{
        {"until_step", &stage.until_step, "The step of training at which it ends", at_least(0)},
        {"options", OpenMap{&stage.options, &stage.json_options, [&env] { return python_source(env).has_value(); }},
         "Those of `env.options` that differ until then"}};
  }};
}

EnvOptions in_stage(const EnvOptions& env, std::size_t stage) {
  if (stage >= env.curriculum.size()) return env;
  return with_changes(env,
                      {.options = env.curriculum[stage].options, .json_options = env.curriculum[stage].json_options});
}

Section describe(Wrapper& wrapper) {
  const auto check = [&wrapper] {
    if (const auto* clip = std::get_if<ClipRewards>(&wrapper); clip != nullptr && clip->low > clip->high) {
      throw OptionError("low", fmt::format("found {}; expected at most high, which is {}", clip->low, clip->high));
    }
  };
  return {.fields = [&wrapper] { return std::visit([](auto& held) { return fields_of(held); }, wrapper); },
          .kind = choice_of(
              wrapper, {"normalize_observations", "stack_frames", "grayscale", "resize", "scale_rewards",
                        "clip_rewards", "repeat_actions", "discretize_actions", "bound_actions", "normalize_rewards"}),
          .kind_key = "",
          .check = check};
}

Section describe(EnvOptions& options) {
  const auto fields = [&options] {
    return source_fields(options, options) +
           Options{
               defaulted("copies", options.copies, "Copies that step together", at_least(1).up_to(65'536)),
               defaulted(options.wrappers,
                         {"wrappers", list_of(options.wrappers), "Applied in order, from the environment outwards"}),
               {"log_info", list_of(options.log_info), "Numbers from `info` to log; by default, all of a plugin's"},
               {"leave_out", one_or_list_of(options.leave_out),
                "Keys of a Dict observation that the agent does not see"},
               {"teams", OpenMap{&options.teams, nullptr},
                "From a player's name to its team's. The players of a team share a policy"},
               {"curriculum", stages_of(options),
                "Stages that training passes through before it uses `options` as they are"},
           };
  };
  const auto check = [&options] {
    check_source(options);
    check_stages(options);
  };
  return {.fields = fields, .rivals = sources, .check = check};
}

Section describe_changes(EnvOptions& changes, const EnvOptions& base) {
  return {.fields = [&changes, &base] { return source_fields(changes, base); },
          .rivals = sources,
          .is_unset = [&changes] { return changes == EnvOptions(); }};
}

EnvOptions with_changes(const EnvOptions& base, const EnvOptions& changes) {
  const auto take = []<class Value>(Value& field, const Value& change) {
    if (change != Value()) field = change;
  };
  EnvOptions result = base;
  if (names_an_env(changes)) {
    result.id = changes.id;
    result.plugin = changes.plugin;
    result.gym = changes.gym;
    result.pettingzoo = changes.pettingzoo;
    result.open_spiel = changes.open_spiel;
    result.connect = changes.connect;
    result.server_key.clear();
    result.client_key.clear();
    result.name.clear();
    result.options.clear();
    result.json_options.clear();
    result.secrets.clear();
    result.log_info.clear();
  }
  for (const auto& [name, value] : changes.options) {
    result.options[name] = value;
    result.json_options.erase(name);
  }
  for (const auto& [name, value] : changes.json_options) {
    result.json_options[name] = value;
    result.options.erase(name);
  }
  for (const auto& [name, variable] : changes.secrets) result.secrets[name] = variable;
  take(result.working_folder, changes.working_folder);
  take(result.name, changes.name);
  take(result.max_episode_steps, changes.max_episode_steps);
  take(result.workers, changes.workers);
  take(result.isolate, changes.isolate);
  take(result.timeout_seconds, changes.timeout_seconds);
  take(result.python, changes.python);
  take(result.server_key, changes.server_key);
  take(result.client_key, changes.client_key);
  result.shared_memory = base.shared_memory && changes.shared_memory;
  check_source(result);
  return result;
}

}  // namespace knurl
