// What Knurl asks of the machine that it runs on.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "knurl/core/error.hpp"

namespace knurl {

/// Throws OptionError on `key` if `bytes` are more than this process may use, before the system would kill it.
void require_memory(const std::string& key, std::string_view what, double bytes);

/// The physical cores that this process may run on, within its control group's quota.
[[nodiscard]] std::size_t usable_cores();

[[nodiscard]] std::string random_token();

/// The folder of the bundled plugins and back ends: `knurl/`, beside the Knurl library.
[[nodiscard]] std::filesystem::path parts_folder();

/// Loads a shared library for the rest of the process and returns one of its functions, or null if it has no such
/// function. Throws InputError if the library cannot be loaded.
[[nodiscard]] void* load_function(const std::filesystem::path& library, const char* name);

/// The same for one of Knurl's own parts, which must have the function.
template <class Function>
[[nodiscard]] Function* load_part(const std::filesystem::path& library, const char* name) {
  void* function = load_function(library, name);
  if (function == nullptr) throw Error(library.string() + " is not the part that Knurl was built with");
  return reinterpret_cast<Function*>(function);
}

}  // namespace knurl
