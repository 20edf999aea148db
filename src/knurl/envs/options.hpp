// The `env` section of a config.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "knurl/core/setting.hpp"

namespace knurl {

struct EnvOptions {
  std::string id{};
  /// When set, it takes the place of `id`.
  std::filesystem::path plugin{};
  std::string name{};
  Settings options{};
  std::int64_t copies = 1;
  std::optional<std::int64_t> max_episode_steps{};
};

}  // namespace knurl
