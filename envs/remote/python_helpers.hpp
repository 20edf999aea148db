// What a Python worker does besides serving an environment.
#pragma once

#include "envs/recording.hpp"

namespace knurl {

/// From what every copy sees to the numbers of each one's action, which its space and its mask allow.
using Rule = std::function<std::vector<float>(const Observations&)>;

/// `function` is `file.py:name`. Of `env`, it takes the interpreter and the timeout. Both throw InputError or Error.
[[nodiscard]] Rule start_rule(const std::string& function, const EnvOptions& env, const EnvSpec& spec,
                              const std::function<bool()>& should_stop);

/// `name` is a data set's folder, or `minari:ID`.
[[nodiscard]] Recording read_minari(const std::string& name, const EnvOptions& env, const EnvSpec& spec,
                                    const std::function<bool()>& should_stop);

}  // namespace knurl
