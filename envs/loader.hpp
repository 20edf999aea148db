// Finding environments in shared libraries.
#pragma once

#include <vector>

#include "knurl/envs/options.hpp"
#include "knurl/envs/plugin.h"

namespace knurl {

/// By `plugin` and `name`, or else by `id`. Throws OptionError.
[[nodiscard]] const KnurlEnv& find_plugin(const EnvOptions& options);

[[nodiscard]] std::vector<const KnurlEnv*> bundled_envs();

}  // namespace knurl
