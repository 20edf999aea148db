#include "envs/loader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstddef>
#include <vector>

#include "core/option.hpp"
#include "core/parts.hpp"
#include "envs/exit_guard.hpp"
#include "knurl/core/error.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t most_envs = 1024;

std::string what_it_is(const fs::path& library) {
  for (int version = 0; version < 100; ++version) {
    if (load_function(library, fmt::format("knurl_env_v{}", version).c_str()) == nullptr) continue;
    return fmt::format("it is for ABI version {}, and this Knurl has version 1; rebuild it with this Knurl's plugin.h",
                       version);
  }
  return "it is no plugin, or the function lacks C linkage or default visibility";
}

struct Catalogue {
  std::vector<const KnurlEnv*> envs;
  std::vector<std::string_view> ids;

  void add(const fs::path& library) {
    const auto refuse = [&](std::string_view why) { return InputError(fmt::format("{} {}", library.string(), why)); };
    if (!fs::is_regular_file(library)) {
      throw refuse(fs::exists(library) ? "is not a file" : "does not exist; has it been built?");
    }
    const ExitGuard guard(library.c_str());
    const auto env_at = reinterpret_cast<decltype(&knurl_env_v1)>(load_function(library, "knurl_env_v1"));
    if (env_at == nullptr) throw refuse("exports no knurl_env_v1: " + what_it_is(library));
    if (env_at(0) == nullptr) throw refuse("holds no environment");

    for (std::uint32_t index = 0; const KnurlEnv* env = env_at(index); ++index) {
      if (index == most_envs) {
        throw refuse("lists environments without end; knurl_env_v1 must return null past the last");
      }
      if (env->size < offsetof(KnurlEnv, init_copy)) throw refuse("does not set KnurlEnv.size to its sizeof");
      if (!env->id || !env->create || !env->destroy || !env->reset || !env->step) {
        throw refuse("must set each of id, create, destroy, reset and step");
      }
      envs.push_back(env);
      ids.emplace_back(env->id);
    }
  }

  [[nodiscard]] const KnurlEnv& find(std::string_view id, const std::string& key) const {
    const auto exact = std::ranges::find(ids, id);
    if (exact != ids.end()) return *envs[static_cast<std::size_t>(exact - ids.begin())];
    if (const auto index = find_name(id, ids)) return *envs[*index];
    throw OptionError(key, fmt::format("found {}; {}", quote(id), suggest(id, ids)));
  }
};

const KnurlEnv& find_in_plugin(const fs::path& library, std::string_view id) {
  Catalogue catalogue;
  try {
    catalogue.add(library);
  } catch (const std::runtime_error& error) {
    throw OptionError("env.plugin", error.what());
  }
  if (!id.empty()) return catalogue.find(id, "env.name");
  if (catalogue.envs.size() == 1) return *catalogue.envs[0];
  throw OptionError("env.plugin", fmt::format("{} holds several environments; set env.name to one of: {}",
                                              library.string(), fmt::join(catalogue.ids, ", ")));
}

Catalogue bundled_catalogue() {
  const fs::path folder = parts_folder() / "envs";
  if (!fs::is_directory(folder)) throw Error(fmt::format("the bundled plugins are missing from {}", folder.string()));
  std::vector<fs::path> libraries;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (file.path().extension() == ".so") libraries.push_back(file.path());
  }
  std::ranges::sort(libraries);
  Catalogue catalogue;
  for (const fs::path& library : libraries) catalogue.add(library);
  return catalogue;
}

}  // namespace

const KnurlEnv& find_plugin(const EnvOptions& options) {
  if (!options.plugin.empty()) return find_in_plugin(options.plugin, options.name);
  const Catalogue catalogue = bundled_catalogue();
  try {
    return catalogue.find(options.id, "env.id");
  } catch (const OptionError& error) {
    throw OptionError(error.key(), error.problem() + ". For one of Gymnasium's, use env.gym, or gym:ID in `knurl env`");
  }
}

std::vector<const KnurlEnv*> bundled_envs() { return bundled_catalogue().envs; }

}  // namespace knurl
