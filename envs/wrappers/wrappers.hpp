// All that lies between an environment's own observations and actions, and the agent's.
#pragma once

#include <memory>
#include <vector>

#include "envs/env.hpp"
#include "envs/wrappers/actions.hpp"
#include "envs/wrappers/filter.hpp"

namespace knurl {

class Wrappers {
 public:
  /// Allocates nothing for copies. Throws OptionError if the list does not suit the spaces.
  /// A game's rows pass unchanged, as each team has wrappers of its own.
  Wrappers(const EnvSpec& spec, const std::vector<Wrapper>& list, ActionForm form = ActionForm::list);

  /// What the agent sees.
  [[nodiscard]] const ArraySpec& observation() const { return observation_; }
  [[nodiscard]] bool changes_observations() const { return !stages_.empty(); }
  [[nodiscard]] bool stacks_frames() const { return stacks_frames_; }
  [[nodiscard]] const ActionMap& actions() const { return actions_; }
  /// The environment's steps for each action.
  [[nodiscard]] std::int64_t repeats() const { return repeats_; }
  /// The parts of a Dict, or of a Tuple, unless a wrapper has mixed them.
  [[nodiscard]] const std::vector<ObservationPart>& parts() const { return parts_; }
  /// What they hold for each copy.
  [[nodiscard]] std::size_t history_bytes() const;

  void open(std::size_t copies);
  /// From one row of the environment's to one of the agent's.
  void observe(const FilterContext& context, const std::uint8_t* in, std::span<std::uint8_t> out);
  /// Whether a replay is to keep its observations deferred.
  [[nodiscard]] bool scales_on_replay() const { return scales_on_replay_; }
  /// Finishes rows that `observe` deferred, by the newest statistics.
  void scale(std::span<std::uint8_t> rows);

  void persist_statistics(const Archive& archive);
  void pool_statistics(const Team& team);
  void persist_history(const Archive& archive);

 private:
  struct Stage {
    std::unique_ptr<Filter> filter;
    /// Its place in the list, which names its saved state.
    std::string name;
    std::vector<std::uint8_t> output{};
  };

  void add(const Wrapper& wrapper, const std::string& name);
  void add(std::unique_ptr<Filter> filter, const std::string& name);

  ArraySpec observation_{DType::float32, {1}};
  std::vector<Stage> stages_;
  std::vector<ObservationPart> parts_;
  ActionMap actions_;
  std::int64_t repeats_ = 1;
  bool stacks_frames_ = false;
  bool scales_on_replay_ = false;
};

}  // namespace knurl
