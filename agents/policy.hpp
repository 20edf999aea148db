// All that acting needs, and all of it is in a checkpoint: there is no simulator, memory or optimizer.
#pragma once

#include <memory>
#include <variant>

#include "agents/policy_head.hpp"
#include "agents/recurrent_state.hpp"
#include "agents/value_head.hpp"
#include "envs/wrappers/wrappers.hpp"
#include "knurl/agents/agent.hpp"

namespace knurl {

[[nodiscard]] Spaces spaces_of(const EnvSpec& env, const Wrappers& wrappers, std::size_t copies);

class Policy {
 public:
  /// It only plans its net, until it has weights. Throws OptionError.
  Policy(EnvSpec trained_on, const std::vector<Wrapper>& list, const AgentRecipe& recipe);
  Policy(const Policy&) = delete;
  Policy& operator=(const Policy&) = delete;

  /// From a checkpoint's arrays, which also hold the wrappers' statistics and any critics.
  void set_weights(const NamedArrays& arrays);
  /// For a caller that runs the net itself: takes what is not the net's, and returns what is.
  [[nodiscard]] NamedArrays take_all_but_net(const NamedArrays& arrays);

  /// From now on it draws its actions. Throws OptionError on `key` if it has no distribution to draw from.
  void sample_from(Random random, const std::string& key);
  [[nodiscard]] bool can_sample() const;
  void stop_sampling() { random_.reset(); }

  /// Makes room for the state of so many copies, each at the start of an episode.
  void open(std::size_t copies) { state = RecurrentState(net.net, copies); }
  void begin_episode(std::size_t copy) { state.advance(copy, true); }

  /// An action for each row of observations, which have passed the wrappers. `masks` may be empty. For a recurrent net,
  /// each row is the next step of its copy.
  void act(ArrayView observations, std::span<const std::uint8_t> masks, std::span<float> actions, CopyList copies = {});
  /// Likewise for one row of the net's outputs, which it may change.
  void decide(std::span<float> outputs, const std::uint8_t* mask, std::span<float> action);

  /// In the state that it last acted on: each action's value, or as `PolicyHead::values` has it.
  [[nodiscard]] std::span<const float> values() const { return values_; }
  /// What one of those is of.
  struct Label {
    /// In the environment's own numbers. It is empty for an element of a Box.
    std::vector<double> choice;
    /// Of the action, unless the choice is a whole action.
    std::optional<std::size_t> element{};
  };
  [[nodiscard]] std::vector<Label> labels() const;

  const EnvSpec env;
  /// Open for one copy.
  Wrappers wrappers;
  const EstimatorSpec net;
  std::variant<ValueHead, PolicyHead> head;
  RecurrentState state{net.net, 1};

 private:
  RunOptions run_;
  std::unique_ptr<Estimator> estimator_;
  std::optional<Random> random_;
  std::vector<float> outputs_;
  std::vector<float> values_;
  std::vector<float> normals_;
};

/// Gives `wrappers` their statistics, and returns the other arrays.
[[nodiscard]] NamedArrays take_statistics(NamedArrays arrays, Wrappers& wrappers);
[[nodiscard]] NamedArrays statistics_of(Wrappers& wrappers);

}  // namespace knurl
