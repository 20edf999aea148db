// `knurl env`: list, new, check, serve and keys.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <iostream>

#include "core/option.hpp"
#include "envs/conformance.hpp"
#include "envs/game.hpp"
#include "envs/loader.hpp"
#include "envs/plugin_env.hpp"
#include "envs/plugin_spec.hpp"
#include "envs/remote/keys.hpp"
#include "envs/scaffold.hpp"
#include "runners/formats/json.hpp"
#include "tools/cli/env_config.hpp"
#include "tools/cli/signals.hpp"

namespace knurl::cli {
namespace {

using Status = Check::Status;

std::size_t count_of(std::string_view flag, std::int64_t number, std::int64_t most) {
  if (number >= 1 && number <= most) return static_cast<std::size_t>(number);
  throw InputError(fmt::format("{}: found {}; expected 1 to {}", flag, number, most));
}

Json json_of(const Conformance& report, bool passed) {
  constexpr std::array statuses{"passed", "failed", "skipped"};
  Json checks = Json::array();
  for (const Check& check : report.checks) {
    Json& entry = checks.emplace_back();
    entry = {{"name", check.name}, {"status", statuses.at(static_cast<std::size_t>(check.status))}};
    if (check.status != Status::passed) entry["detail"] = check.detail;
    if (check.status == Status::failed) entry["fix"] = check.fix;
  }
  return {
      {"id", report.id}, {"spaces", report.signature}, {"steps", report.steps}, {"passed", passed}, {"checks", checks}};
}

std::string report_in_words(const Conformance& report) {
  std::string text = report.id.empty() ? "" : fmt::format("{}: {}\n", report.id, report.signature);
  for (const Check& check : report.checks) {
    if (check.status == Status::passed) text += fmt::format("  ok       {:<11}{}\n", check.name, check.claim);
    if (check.status == Status::skipped) text += fmt::format("  skipped  {:<11}({})\n", check.name, check.detail);
    if (check.status == Status::failed) {
      text += fmt::format("  FAILED   {:<11}{}\n           To fix:    {}\n", check.name, check.detail, check.fix);
    }
  }
  return text;
}

}  // namespace

void env_list_command(const Arguments& arguments, Output& out) {
  Json envs = Json::array();
  std::string text;
  for (const KnurlEnv* plugin : bundled_envs()) {
    const std::vector<std::string_view> options = until_null(plugin->option_names);
    const std::string description = plugin->description != nullptr ? plugin->description : "";
    Json& entry = envs.emplace_back();
    entry = {{"id", plugin->id}, {"description", description}};
    std::string spaces;
    try {
      const EnvSpec spec = make_plugin_env(*plugin, {})->spec();
      entry["spaces"] = spaces = spaces_in_words(spec);
      entry["masks"] = spec.has_masks;
      entry["max_episode_steps"] = spec.max_episode_steps;
    } catch (const std::runtime_error& error) {
      entry["problem"] = spaces = error.what();  // It needs an option, or a package.
    }
    entry["options"] = options;
    text += fmt::format("{0:<26}{1}\n{2:<26}{3}\n", plugin->id, description, "", spaces);
    if (!options.empty()) text += fmt::format("{:<26}Options: {}\n", "", fmt::join(options, ", "));
  }
  out.print(arguments.json ? dump({{"envs", envs}}) + '\n' : text);
}

void env_new_command(const Arguments& arguments, Output& out) {
  const Scaffold made =
      write_scaffold(arguments.input, arguments.env.language, arguments.env.actions, arguments.env.players == 2);
  const std::vector<std::string> files(made.files.begin(), made.files.end());
  if (arguments.json) {
    return out.print(dump({{"folder", arguments.input.string()}, {"files", files}, {"commands", made.commands}}) +
                     '\n');
  }
  out.print(fmt::format("Wrote {}: {}\nNext:\n  {}\n", arguments.input.string(), fmt::join(files, ", "),
                        fmt::join(made.commands, "\n  ")));
}

void env_check_command(const Arguments& arguments, Output& out) {
  std::optional<std::size_t> steps;
  if (arguments.env.steps) steps = count_of("--steps", *arguments.env.steps, 10'000'000);
  const Conformance report = env_config(arguments).use(
      [&](const Experiment& experiment) { return check_env(experiment.env, experiment.seed, steps); });
  std::vector<std::string> failed;
  for (const Check& check : report.checks) {
    if (check.status == Status::failed) failed.push_back(check.name);
  }
  out.print(arguments.json ? dump(json_of(report, failed.empty())) + '\n' : report_in_words(report));
  if (!failed.empty()) throw Error(fmt::format("{} failed: {}", arguments.input.string(), fmt::join(failed, ", ")));
}

void env_serve_command(const Arguments& arguments, Output& out) {
  for (const std::string& text : arguments.overrides) {
    for (const char* key : {"env.copies", "env.workers", "env.max_episode_steps", "env.wrappers", "env.log_info"}) {
      if (text.starts_with(key)) {
        throw InputError(fmt::format("override {}: it is for each client to set", quote(text)));
      }
    }
  }
  remote::ServerOptions options = arguments.env.server;
  options.allowed.assign(arguments.env.allowed.begin(), arguments.env.allowed.end());
  if (arguments.env.sessions) options.most_sessions = count_of("--max-sessions", *arguments.env.sessions, 200);
  const remote::ServerHooks hooks{
      .on_ready =
          [&](const std::string& address) {
            out.print(arguments.json ? dump({{"address", address}}) + '\n'
                                     : fmt::format("Serving {} on {}\n", arguments.input.string(), address));
          },
      .log =
          [&](const std::string& line) {
            if (arguments.train.verbosity != Verbosity::quiet) std::cerr << line << '\n';
          },
      .should_stop = [] { return caught_signal() != 0; }};
  env_config(arguments, "gym").use([&](const Experiment& experiment) {
    if (!experiment.env.connect.empty()) throw OptionError("env.connect", "is a server; expected something to serve");
    remote::serve(experiment.env, options, hooks);
  });
}

void env_keys_command(const Arguments& arguments, Output& out) {
  const auto [secret_key, public_key] = remote::write_new_keys(arguments.input);
  if (arguments.json) {
    return out.print(dump({{"secret_key", secret_key.string()}, {"public_key", public_key.string()}}) + '\n');
  }
  out.print(fmt::format("Wrote {}, which stays on this machine, and {}, for the other side\n", secret_key.string(),
                        public_key.string()));
}

}  // namespace knurl::cli
