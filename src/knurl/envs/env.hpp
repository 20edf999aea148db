// Internal. The seam between Knurl and whatever supplies an environment's dynamics.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "knurl/core/archive.hpp"
#include "knurl/core/option.hpp"
#include "knurl/envs/options.hpp"

namespace knurl {

struct EnvSpec {
  std::string id;
  Shape observation_shape{};
  DType observation_type = DType::float32;
  std::size_t action_count = 0;
  /// What the environment calls its first action. Everywhere else in Knurl, actions count from 0.
  std::int32_t action_start = 0;
  bool has_masks = false;
  /// Copies are plain bytes: cheap to make, and possible to save.
  bool plain_state = false;
  /// What the host holds for each copy.
  std::size_t state_bytes = 0;
  /// 0 for no limit.
  std::int64_t max_episode_steps = 0;
  /// How many copies one process can hold, or 0 for any number.
  std::size_t max_copies = 0;
  std::vector<std::string> info_names{};

  [[nodiscard]] std::size_t observation_size() const;
  [[nodiscard]] std::size_t observation_bytes() const { return observation_size() * size_of(observation_type); }
  [[nodiscard]] std::size_t mask_bytes() const { return has_masks ? action_count : 0; }
};

/// What every copy sees, a row each.
struct Sight {
  std::vector<std::uint8_t> observations;
  /// Empty where every action is always legal.
  std::vector<std::uint8_t> masks;
};

/// What one step of every copy gave, a row each.
struct StepResult {
  Sight next;
  std::vector<float> rewards;
  std::vector<std::uint8_t> terminated;
  std::vector<std::uint8_t> truncated;
  std::vector<float> info;
};

/// A batch of copies. It knows nothing of time limits or automatic resets: see EnvDriver.
class Env {
 public:
  virtual ~Env() = default;

  [[nodiscard]] virtual const EnvSpec& spec() const = 0;
  /// Makes the copies. It comes once, before any reset, so that a caller can first see the spec.
  virtual void open(std::size_t copies) = 0;
  /// Writes only the rows of the chosen copies.
  virtual void reset(std::span<const std::uint32_t> copies, std::span<const std::uint64_t> seeds, Sight& sight) = 0;
  /// `actions` are the environment's own. All of `result` but `next` arrives as 0.
  virtual void step(std::span<const std::int32_t> actions, StepResult& result) = 0;
  /// Only with `plain_state`.
  virtual void persist(const Archive& archive) = 0;
};

[[nodiscard]] Section describe(EnvOptions& options);

/// Not yet open. Throws OptionError, with a key under `env`, for what the user can correct.
[[nodiscard]] std::unique_ptr<Env> make_env(const EnvOptions& options);

}  // namespace knurl
