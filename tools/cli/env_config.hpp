// The environment that an `env` command's arguments name.
#pragma once

#include "runners/config/config.hpp"
#include "tools/cli/commands.hpp"

namespace knurl::cli {

/// A bare name is the value of `bare_key`: `id` or `gym`.
[[nodiscard]] Config env_config(const Arguments& arguments, const std::string& bare_key = "id");

}  // namespace knurl::cli
