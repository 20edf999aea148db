// Internal. Finding environments in shared libraries.
#pragma once

#include <filesystem>
#include <string_view>

#include "knurl/envs/plugin.h"

namespace knurl {

/// `id` may be empty if the plugin holds one environment.
[[nodiscard]] const KnurlEnv& find_in_plugin(const std::filesystem::path& library, std::string_view id);

[[nodiscard]] const KnurlEnv& find_bundled(std::string_view id);

}  // namespace knurl
