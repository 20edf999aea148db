// A plugin around a plugin, which watches what it does to the host's buffers.
#pragma once

#include "knurl/envs/plugin.h"

namespace knurl {

/// The key of the OptionError that a guarded plugin throws when it misuses a buffer.
inline constexpr const char* misused_buffer = "env.buffers";

/// For one instance of one plugin in a process, and only for Knurl's own host, as it throws through the ABI.
[[nodiscard]] const KnurlEnv& guard(const KnurlEnv& plugin);

}  // namespace knurl
