// The `memory` section of a config.
#pragma once

#include <cstdint>
#include <variant>

namespace knurl {

/// Keeps the latest transitions, and draws each with the same chance.
struct UniformMemory {
  std::int64_t capacity = 100'000;
};

using MemoryOptions = std::variant<UniformMemory>;

}  // namespace knurl
