// The `self_play` section of a config.
#pragma once

#include <cstdint>
#include <optional>

namespace knurl {

struct SelfPlayOptions {
  std::int64_t pool = 10;
  std::optional<std::int64_t> snapshot_every_steps{};
  double latest_share = 0.5;
};

}  // namespace knurl
