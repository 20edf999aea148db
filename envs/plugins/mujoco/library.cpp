#include "envs/plugins/mujoco/library.hpp"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace knurl::plugins::mujoco {
namespace {

namespace fs = std::filesystem;

/// In the order in which `env.gym` chooses one.
std::vector<std::string> interpreters() {
  std::vector<std::string> found;
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const char* prefix = std::getenv(variable)) found.push_back(fs::path(prefix) / "bin/python");
  }
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&interpreters), &self);
  std::string built_with;
  if (std::getline(std::ifstream(fs::path(self.dli_fname).parent_path() / "../python/interpreter"), built_with)) {
    found.push_back(built_with);
  }
  found.emplace_back("python3");
  return found;
}

/// Empty if that Python lacks the package. It is not imported, nor looked for in the working folder.
fs::path package_folder(const std::string& python, const std::string& package) {
  std::string command = "'";
  for (const char letter : python) command += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  command += "' -c 'import sys; sys.path = [*filter(None, sys.path)]; import importlib.util as u; ";
  command += "print(u.find_spec(sys.argv[1]).origin, end=str())' " + package + " 2>/dev/null </dev/null";
  std::FILE* output = popen(command.c_str(), "re");  // NOLINT(bugprone-command-processor): quoted above.
  if (output == nullptr) return {};
  std::string file(4096, '\0');
  file.resize(std::fread(file.data(), 1, file.size(), output));
  pclose(output);
  return fs::path(file).parent_path();
}

std::optional<fs::path> find_in_package(const std::string& package, const std::string& name) {
  for (const std::string& python : interpreters()) {
    const fs::path folder = package_folder(python, package);
    if (!folder.empty() && fs::exists(folder / name)) return folder / name;
  }
  return std::nullopt;
}

/// MuJoCo's own handler writes a file in the working folder, and exits on an error.
void report(const mjLogMessage* message) {
  if (message->level == mjLOG_ERROR) throw std::runtime_error(std::string("MuJoCo: ") + message->subject);
  if (message->level == mjLOG_WARNING && !is_quiet) std::fprintf(stderr, "warning: MuJoCo: %s\n", message->subject);
}

Library load() {
  // Its structs change with every release, so only the version of the headers will do.
  const std::string version = std::to_string(mjVERSION_HEADER / 1'000'000) + '.' +
                              std::to_string(mjVERSION_HEADER / 1000 % 1000) + '.' +
                              std::to_string(mjVERSION_HEADER % 1000);
  const std::string name = "libmujoco.so." + version;
  void* handle = dlopen(find_in_package("mujoco", name).value_or(name).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) {
    throw std::runtime_error("this Knurl was built for MuJoCo " + version + "; run `pip install mujoco==" + version +
                             "`, or build Knurl again (" + dlerror() + ")");
  }
  const auto function = [&](const char* symbol) {
    if (void* found = dlsym(handle, symbol)) return found;
    throw std::runtime_error(name + " has no " + symbol);
  };
  Library loaded;
#define KNURL_LOAD(name) loaded.name = reinterpret_cast<decltype(loaded.name)>(function(#name));
  KNURL_MUJOCO_FUNCTIONS(KNURL_LOAD)
#undef KNURL_LOAD
  loaded.mju_setLogHandler(report);
  return loaded;
}

}  // namespace

const Library& library() {
  static const Library loaded = load();
  return loaded;
}

fs::path gymnasium_models() {
  static const std::optional<fs::path> folder = find_in_package("gymnasium", "envs/mujoco/assets");
  if (!folder) throw std::runtime_error("its model is Gymnasium's, which is missing; run `pip install gymnasium`");
  return *folder;
}

}  // namespace knurl::plugins::mujoco
