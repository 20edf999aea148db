// Reading what a plugin says of itself.
#pragma once

#include <algorithm>
#include <cstring>
#include <string_view>
#include <vector>

#include "envs/env.hpp"
#include "knurl/envs/plugin.h"

namespace knurl {

/// The struct as this host knows it: a newer plugin's extra fields are cut, and an older one's missing fields are 0.
template <class Struct>
[[nodiscard]] Struct known_fields(const Struct& theirs) {
  Struct ours{};
  std::memcpy(&ours, &theirs, std::min<std::size_t>(theirs.size, sizeof(Struct)));
  return ours;
}

[[nodiscard]] std::vector<std::string_view> until_null(const char* const* names);

/// Throws OptionError, on the key `env`, for a spec that is malformed. `state_bytes` is rounded up to the alignment.
[[nodiscard]] EnvSpec read_spec(const std::string& id, const KnurlSpec* theirs);

/// What the ABI aligns each copy's state to.
struct alignas(64) StateLine {
  std::array<std::uint8_t, 64> bytes;
};

}  // namespace knurl
