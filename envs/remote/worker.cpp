#include "envs/remote/worker.hpp"

#include <fmt/format.h>
#include <sysexits.h>

#include <cstdlib>
#include <fstream>

#include "core/parts.hpp"
#include "core/random.hpp"
#include "envs/env.hpp"
#include "envs/remote/message.hpp"

namespace knurl::remote {
namespace {

namespace fs = std::filesystem;

bool has_gymnasium(const fs::path& prefix) {
  std::error_code ignored;
  for (const fs::directory_entry& version : fs::directory_iterator(prefix / "lib", ignored)) {
    if (is_directory(version.path() / "site-packages/gymnasium", ignored)) return true;
  }
  return false;
}

std::string choose_python(const EnvOptions& options) {
  if (!options.python.empty()) return options.python;
  if (const char* chosen = std::getenv("KNURL_PYTHON"); chosen != nullptr && *chosen != 0) return chosen;
  // An active environment with no Gymnasium, such as conda's base, is not meant for this.
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const char* prefix = std::getenv(variable);
    if (prefix != nullptr && has_gymnasium(prefix)) return fs::path(prefix) / "bin/python";
  }
  std::string built_with;
  std::getline(std::ifstream(parts_folder() / "python/interpreter"), built_with);
  return access(built_with.c_str(), X_OK) == 0 ? built_with : "python3";
}

}  // namespace

Worker::Worker(const EnvOptions& options, bool guarded, std::string_view role)
    : python_(python_source(options) ? choose_python(options) : ""),
      address_("knurl-" + random_token()),
      channel_(Channel::listening(address_)) {
  Writer assignment;
  assignment.text("address", address_).settings("options", options_with_secrets(options));
  assignment.flag("guarded", guarded);
  std::vector<std::string> command;
  if (const auto source = python_source(options); !source) {
    assignment.text("id", options.id).text("plugin", options.plugin.string()).text("name", options.name);
    command = {parts_folder() / "knurl-worker"};
  } else {
    assignment.text("key", source->key).text("name", source->name).text("folder", options.working_folder.string());
    assignment.text("role", role).texts("leave_out", options.leave_out);
    if (options.max_episode_steps) assignment.whole("max_episode_steps", *options.max_episode_steps);
    assignment.settings("json_options", {options.json_options.begin(), options.json_options.end()});
    command = {python_, "-u", parts_folder() / "python"};
  }
  process_ = std::make_unique<Child>(std::move(command), assignment.bytes());
}

void Worker::check(bool has_connected) const {
  const auto end = process_->end();
  if (!end) return;
  if (!python_.empty() && end->status == Child::not_found) {
    throw OptionError("env.python", fmt::format("cannot run '{}'; expected a Python interpreter", python_));
  }
  if (!python_.empty() && end->status == EX_CONFIG) {
    throw OptionError("env.python", fmt::format("{} cannot run the Gymnasium server; its own message above says why "
                                                "and how to mend it, or choose another interpreter",
                                                python_));
  }
  if (!python_.empty() && end->status && !has_connected) {
    throw OptionError("env.python", fmt::format("{} {} before it had started the server", python_, end->words));
  }
  throw Error("its process " + end->words);
}

}  // namespace knurl::remote
