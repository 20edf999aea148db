// The `env` section of a config.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "knurl/core/defaulted.hpp"
#include "knurl/core/setting.hpp"

namespace knurl {

struct NormalizeObservations {
  double clip = 10;
  bool on_replay = false;
  double epsilon = 1e-8;
  bool operator==(const NormalizeObservations&) const = default;
};

struct StackFrames {
  std::int64_t frames = 4;
  bool operator==(const StackFrames&) const = default;
};

struct Grayscale {
  bool operator==(const Grayscale&) const = default;
};

struct Resize {
  std::int64_t height = 84;
  std::int64_t width = 84;
  bool operator==(const Resize&) const = default;
};

struct ScaleRewards {
  double factor = 1;
  bool operator==(const ScaleRewards&) const = default;
};

struct ClipRewards {
  double low = -1;
  double high = 1;
  bool operator==(const ClipRewards&) const = default;
};

struct RepeatActions {
  std::int64_t times = 4;
  bool operator==(const RepeatActions&) const = default;
};

struct DiscretizeActions {
  std::int64_t bins = 5;
  bool operator==(const DiscretizeActions&) const = default;
};

struct BoundActions {
  double low = -1;
  double high = 1;
  bool operator==(const BoundActions&) const = default;
};

struct NormalizeRewards {
  double clip = 10;
  bool on_replay = false;
  double epsilon = 1e-8;
  bool operator==(const NormalizeRewards&) const = default;
};

using Wrapper = std::variant<NormalizeObservations, StackFrames, Grayscale, Resize, ScaleRewards, ClipRewards,
                             RepeatActions, DiscretizeActions, BoundActions, NormalizeRewards>;

/// Options that take the place of the environment's for a while.
struct CurriculumStage {
  std::int64_t until_step = 0;
  Settings options{};
  std::map<std::string, std::string> json_options{};
  bool operator==(const CurriculumStage&) const = default;
};

/// Of `id`, `plugin`, `gym`, `pettingzoo`, `open_spiel` and `connect`, the last that is set counts.
struct EnvOptions {
  std::string id{};
  std::filesystem::path plugin{};
  std::string name{};
  Settings options{};
  Defaulted<std::int64_t> copies = Defaulted<std::int64_t>::to(1);
  std::optional<std::int64_t> max_episode_steps{};
  std::string gym{};
  std::string connect{};
  /// Those of a config's `options` that are no Setting, such as lists and maps, each as JSON. Only Python's
  /// environments take any.
  std::map<std::string, std::string> json_options{};
  Defaulted<std::vector<Wrapper>> wrappers = Defaulted<std::vector<Wrapper>>::to({});
  std::vector<std::string> log_info{};
  std::optional<std::int64_t> workers{};
  bool isolate = false;
  std::optional<double> timeout_seconds{};
  bool shared_memory = true;
  std::string python{};
  std::filesystem::path server_key{};
  std::filesystem::path client_key{};
  /// From an option's name to the environment variable that holds its value.
  Settings secrets{};
  Defaulted<std::filesystem::path> working_folder = Defaulted<std::filesystem::path>::to({});
  std::vector<std::string> leave_out{};
  std::vector<CurriculumStage> curriculum{};
  std::string pettingzoo{};
  std::string open_spiel{};
  /// From a player's name to its team's.
  Settings teams{};

  bool operator==(const EnvOptions&) const = default;
};

}  // namespace knurl
