// Internal. The host's side of the plugin ABI.
#pragma once

#include <memory>

#include "knurl/envs/env.hpp"
#include "knurl/envs/plugin.h"

namespace knurl {

[[nodiscard]] std::unique_ptr<Env> make_plugin_env(const KnurlEnv& plugin, const Settings& options);

}  // namespace knurl
