// Copies that live in other processes: workers, or a server's sessions.
#pragma once

#include <memory>

#include "envs/env.hpp"

namespace knurl {

/// `guarded` is for a plugin: see guard.hpp.
[[nodiscard]] std::unique_ptr<Env> make_remote_env(const EnvOptions& options, bool guarded = false,
                                                   const std::function<bool()>& should_stop = {});

}  // namespace knurl
