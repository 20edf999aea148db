// An environment's spec, as the reply to `open` has it.
#pragma once

#include "envs/env.hpp"
#include "envs/remote/message.hpp"

namespace knurl::remote {

void write_spec(Writer& reply, const EnvSpec& spec);

/// Throws ProtocolError, or OptionError for spaces that are malformed or past the limits.
[[nodiscard]] EnvSpec read_spec(const Value& reply);

}  // namespace knurl::remote
