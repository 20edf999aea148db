// One trainer at a time in a folder.
#pragma once

#include <filesystem>

#include "core/descriptor.hpp"

namespace knurl {

/// Until the result is destroyed. Throws InputError if another process has it.
[[nodiscard]] Descriptor lock_folder(const std::filesystem::path& folder);

[[nodiscard]] bool is_being_trained(const std::filesystem::path& run);

}  // namespace knurl
