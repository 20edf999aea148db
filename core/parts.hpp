// Loading plugins, and the parts of Knurl that only some runs need.
#pragma once

#include <filesystem>

#include "knurl/core/error.hpp"

namespace knurl {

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
