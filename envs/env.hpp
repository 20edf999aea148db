// The seam between Knurl and whatever supplies an environment's dynamics.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "envs/space.hpp"
#include "knurl/core/spaces.hpp"
#include "knurl/envs/options.hpp"

namespace knurl {

struct Player {
  std::string name;
  /// Those of one team share a policy.
  std::string team;
  bool operator==(const Player&) const = default;
};

/// An environment as it describes itself, before any wrapper.
struct EnvSpec {
  std::string id;
  Layout observation{};
  Layout action{Space::discrete(1)};
  bool has_masks = false;
  /// Copies are plain bytes: cheap to make, and possible to save.
  bool plain_state = false;
  /// What the host holds for each copy.
  std::size_t state_bytes = 0;
  /// 0 for no limit.
  std::int64_t max_episode_steps = 0;
  /// How many copies one process can hold, or 0 for any number.
  std::size_t max_copies = 0;
  /// Knurl can add processes where `max_copies` is too few.
  bool in_other_processes = false;
  std::vector<std::string> info_names{};
  bool renders = false;
  /// Why it should not be trained on, if the server knows a reason.
  std::string objection{};
  /// Empty unless it is a game, whose rows `Game` reads.
  std::vector<Player> players{};
  bool judges_goals = false;

  [[nodiscard]] bool is_game() const { return !players.empty(); }
  [[nodiscard]] std::size_t mask_bytes() const { return has_masks ? action.mask_bytes() : 0; }
  using SpaceReader = std::function<Space(NestingLimit&)>;
  /// Throws OptionError, on the key `env`, for a space that is malformed, past the limits or of no use as actions.
  void set_spaces(const SpaceReader& read_observation, const SpaceReader& read_action);
  /// The spaces, in words. Checkpoints hold this text, so it must not change.
  [[nodiscard]] std::string signature() const;
};

/// What every copy sees, a row each.
struct Observations {
  std::vector<std::uint8_t> observations;
  /// Empty where every action is always legal.
  std::vector<std::uint8_t> masks;
};

/// What one step of every copy gave, a row each.
struct StepResult {
  StepResult() = default;
  StepResult(const EnvSpec& spec, std::size_t copies);

  /// Zeroes all but `next`.
  void clear();
  [[nodiscard]] bool has_ended(std::size_t copy) const { return (terminated[copy] | truncated[copy]) != 0; }

  Observations next;
  std::vector<float> rewards;
  std::vector<std::uint8_t> terminated;
  std::vector<std::uint8_t> truncated;
  /// NaN where the environment gave no such number.
  std::vector<float> info;
};

/// What a person would see of one copy.
struct Picture {
  static constexpr std::size_t most_side = 4096;
  static constexpr std::size_t usual_rate = 30;

  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t steps_per_second = usual_rate;
  /// Rows of red, green and blue bytes.
  std::vector<std::uint8_t> pixels{};
};

/// One copy's row of a buffer whose rows have `width` elements.
template <class Buffer>
[[nodiscard]] auto row_of(Buffer& buffer, std::size_t copy, std::size_t width) {
  return std::span(buffer).subspan(copy * width, width);
}

/// A batch of copies. It knows nothing of time limits, automatic resets or wrappers: see EnvDriver.
class Env {
 public:
  virtual ~Env() = default;

  [[nodiscard]] virtual const EnvSpec& spec() const = 0;
  /// How observations arrive, once it is open.
  [[nodiscard]] virtual std::string_view transport() const { return "in process"; }
  /// Makes the copies. It comes once, before any reset, so that a caller can first see the spec.
  virtual void open(std::size_t copies) = 0;
  /// Writes only the rows of the chosen copies, which are in rising order.
  virtual void reset(std::span<const std::uint32_t> copies, std::span<const std::uint64_t> seeds,
                     Observations& observed) = 0;
  /// `actions` are rows of the environment's own. All of `result` but `next` arrives as 0.
  virtual void step(std::span<const std::uint8_t> actions, StepResult& result) = 0;
  /// A hint for the next step: the seed that each copy will be reset with, if that step ends its episode.
  virtual void set_next_seeds(std::span<const std::uint64_t> /*seeds*/) {}
  /// Only with `plain_state`. `states` has `state_bytes` for each copy.
  virtual void save(std::span<std::uint8_t> states) = 0;
  virtual void restore(std::span<const std::uint8_t> states) = 0;
  /// Only if it `renders`: the first copy.
  [[nodiscard]] virtual Picture render() { return {}; }
  /// Only if it `judges_goals`. Goals are the numbers of their parts of an observation.
  virtual void judge(const GoalPairs& /*pairs*/) {}
  /// The last call, for a caller who wants to know if cleaning up fails. The destructor only warns of that.
  virtual void close() {}
};

/// An environment that a Python worker makes.
struct PythonSource {
  /// Under `env`.
  std::string key;
  std::string name;
};
[[nodiscard]] std::optional<PythonSource> python_source(const EnvOptions& options);

/// `options`, and the values of `secrets`. Throws OptionError if one of those is not set.
[[nodiscard]] Settings options_with_secrets(const EnvOptions& options);

/// Not yet open. Throws OptionError, with a key under `env`, for what the user can correct. Once `should_stop` is
/// true, a call that is stuck in another process fails soon.
[[nodiscard]] std::unique_ptr<Env> make_env(const EnvOptions& options, const std::function<bool()>& should_stop = {});

}  // namespace knurl
