#include "runners/tasks/agent_defaults.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "agents/policy.hpp"
#include "envs/game.hpp"
#include "runners/config/defaults.hpp"

namespace knurl {
namespace {

/// Past this, an update for each step takes longer than PPO needs to catch up.
constexpr std::int64_t most_replay_steps = 500'000;
constexpr double most_listed_actions = 64;
constexpr double most_replay_bytes = 2e9;
/// The usual 1e-8 would hide numbers that vary by millionths.
constexpr double unit_free_epsilon = 1e-30;
constexpr std::size_t least_picture_side = 8;
/// The least that the convolutions of Mnih et al. (2015) fit in.
constexpr std::size_t least_large_side = 36;

using Layers = std::vector<Layer>;

struct Pick {
  AgentType type;
  std::string_view reason;
};

Pick pick_agent(const Experiment& experiment, const EnvSpec& spec) {
  const auto is_box = [](const Leaf& leaf) { return leaf.space.kind == Space::Kind::box; };
  double combinations = 1;
  for (const std::size_t count : spec.action.choices()) combinations *= static_cast<double>(count);
  if (spec.is_game()) return {AgentType::ppo, "there are several players, whose play keeps changing"};
  // Over stacked frames, a recurrent layer reads a window, and carries nothing.
  const auto stacks = [](const Wrapper& one) { return std::holds_alternative<StackFrames>(one); };
  if (std::ranges::any_of(experiment.net.layers, is_one_of<Lstm, Gru>) &&
      std::ranges::none_of(experiment.env.wrappers, stacks)) {
    return {AgentType::ppo, "the net is recurrent"};
  }
  if (experiment.train.steps > most_replay_steps && !spec.judges_goals) {
    return {AgentType::ppo, "the budget is large, and its steps are the cheapest"};
  }
  if (std::ranges::all_of(spec.action.leaves(), is_box)) {
    return {AgentType::sac, "actions are continuous, and steps are few"};
  }
  if (std::ranges::any_of(spec.action.leaves(), is_box)) return {AgentType::ppo, "actions mix choices and numbers"};
  if (combinations > most_listed_actions) return {AgentType::ppo, "there are many actions"};
  if (!experiment.agent.demonstrations.empty()) {
    return {AgentType::ppo, "it improves on a cloned policy by small steps"};
  }
  return {AgentType::ddqn, "there are few actions, and steps are few"};
}

/// Empty unless one frame of this shape is a picture.
Layers convolutions_for(Shape shape, DType type, bool is_stacked) {
  const bool has_channels_first = shape.size() == 3 && shape[0] <= 4 && shape[1] > 4 && shape[2] > 4;
  if (has_channels_first) shape.erase(shape.begin());
  const bool has_axes = shape.size() == 3 || (shape.size() == 2 && (has_channels_first || type == DType::uint8));
  if (!has_axes || std::min(shape[0], shape[1]) < least_picture_side || (has_channels_first && is_stacked)) return {};
  const auto convolution = [](std::int64_t filters, std::int64_t kernel, std::int64_t stride) {
    return Conv2d{.filters = filters, .kernel_size = {kernel}, .strides = {stride}, .activation = Activation::relu};
  };
  Layers layers = std::min(shape[0], shape[1]) < least_large_side
                      ? Layers{convolution(16, 3, 1)}
                      : Layers{convolution(32, 8, 4), convolution(64, 4, 2), convolution(64, 3, 1)};
  if (has_channels_first) layers.insert(layers.begin(), ChannelsLast{});
  return layers;
}

/// Convolutions on each picture, and a dense layer over those and any other parts. Empty if there is no picture.
Layers picture_layers(const EnvSpec& spec, const Wrappers& wrappers) {
  const ArraySpec& seen = wrappers.observation();
  const bool is_stacked = wrappers.stacks_frames();
  Layers layers =
      convolutions_for({seen.shape.begin() + (is_stacked ? 1 : 0), seen.shape.end()}, seen.type, is_stacked);
  Dense dense{.units = 256, .activation = Activation::relu};
  for (std::size_t i = 0; i < wrappers.parts().size(); ++i) {
    const ObservationPart& part = wrappers.parts()[i];
    Layers own = convolutions_for(part.shape, spec.observation.leaves()[i].space.type, is_stacked);
    if (is_stacked && part.shape.size() == 2) own.clear();
    dense.input.push_back(own.empty() ? part.name : fmt::format("picture_{}", i));
    if (own.empty()) continue;
    std::visit([&](auto& first) { first.input = {part.name}; }, own.front());
    std::get<Conv2d>(own.back()).name = dense.input.back();
    layers.insert(layers.end(), own.begin(), own.end());
  }
  if (!layers.empty()) layers.emplace_back(dense);
  return layers;
}

/// Returns the words for it.
std::string choose_scaling(Experiment& experiment, const EnvSpec& spec, const Wrappers& wrappers, bool has_pictures) {
  const Algorithm& algorithm = algorithm_of(experiment.agent.type);
  const std::vector<Leaf>& leaves = spec.observation.leaves();
  if (has_pictures && wrappers.observation().type == DType::uint8) {
    experiment.net.input_scale.default_to(1 / std::max(leaves.front().bounds(0)[1], 1.0));
  }
  const auto is_box = [](const Leaf& leaf) { return leaf.space.kind == Space::Kind::box; };
  const bool is_in_range = !std::ranges::any_of(leaves, is_box) || experiment.net.input_scale != 1 ||
                           (has_pictures && wrappers.observation().type == DType::uint8);
  std::vector<Wrapper> list;
  if (!is_in_range) {
    list.emplace_back(NormalizeObservations{.on_replay = algorithm.has_replay, .epsilon = unit_free_epsilon});
  }
  // PPO scales its own returns, and C51's range is in the environment's units.
  const bool scales_rewards =
      experiment.agent.type != AgentType::ppo &&
      !(std::holds_alternative<C51>(experiment.agent.distribution) && experiment.agent.distribution.is_given());
  if (scales_rewards) {
    list.emplace_back(NormalizeRewards{.on_replay = algorithm.has_replay, .epsilon = unit_free_epsilon});
  }
  experiment.env.wrappers.default_to(list);
  if (!experiment.env.wrappers.is_given()) {
    if (list.empty()) return "";
    return fmt::format("Scaling {} by running statistics, so that their units do not matter",
                       is_in_range      ? "rewards"
                       : scales_rewards ? "observations and rewards"
                                        : "observations");
  }
  const auto normalizes = [](const Wrapper& one) { return std::holds_alternative<NormalizeObservations>(one); };
  if (is_in_range || experiment.env.wrappers.empty() || std::ranges::any_of(experiment.env.wrappers, normalizes)) {
    return "";
  }
  return "env.wrappers replaces the default list, so observations are not scaled; add normalize_observations if they "
         "need it";
}

/// Exploration and the learning rate fade over the budget, so that the last policy is as good as the best.
void choose_schedules(Experiment& experiment, double rate) {
  const std::int64_t steps = experiment.train.steps;
  experiment.optimizer.learning_rate.default_to(LinearDecay{.start = rate, .end = rate / 50, .steps = steps});
  if (!std::holds_alternative<EpsilonGreedy>(experiment.exploration)) return;
  experiment.exploration.default_to(EpsilonGreedy{LinearDecay{.start = 1, .end = 0.02, .steps = steps / 5 + 1}});
}

void choose_replay(Experiment& experiment, const EnvSpec& spec) {
  const Wrappers wrappers(spec, experiment.env.wrappers, algorithm_of(experiment.agent.type).action_form());
  const double fitting = std::max(most_replay_bytes / Columns::row_bytes(spaces_of(spec, wrappers, 1)), 1000.0);
  MemoryOptions memory = experiment.memory;
  if (spec.judges_goals && !experiment.env.wrappers.is_given() && experiment.env.leave_out.empty()) {
    memory = HindsightMemory{};
  }
  const std::int64_t rows = std::holds_alternative<HindsightMemory>(memory) ? 1 + HindsightMemory().goals : 1;
  const std::int64_t capacity =
      std::clamp<std::int64_t>(std::min<std::int64_t>(experiment.train.steps, 1'000'000) * rows, 100'000, 1'000'000);
  std::visit([&](auto& kind) { kind.capacity = std::min(capacity, static_cast<std::int64_t>(fitting)); }, memory);
  experiment.memory.default_to(memory);
}

void choose_q_learning(Experiment& experiment, bool is_open, bool has_pictures) {
  AgentOptions& agent = experiment.agent;
  if (!has_pictures) experiment.net.layers.default_to(Layers(2, Dense{.units = 128, .activation = Activation::relu}));
  if (algorithm_of(agent.type).has_replay) agent.learn_every_steps.default_to(has_pictures ? 4 : 2);
  // Huber's loss leans toward the median, which is not the value of a gamble.
  if (std::holds_alternative<NoDistribution>(agent.distribution)) experiment.loss.default_to(MeanSquaredError{});
  choose_schedules(experiment, has_pictures ? 2.5e-4 : 1e-3);
  if (!is_open) return;
  agent.n_step.default_to(2);
  agent.dueling.default_to(experiment.net.head == Head::automatic);
  agent.layer_norm.default_to(!has_pictures && !experiment.net.layers.is_given());
  experiment.exploration.default_to(EzGreedy{std::get<EpsilonGreedy>(experiment.exploration).epsilon});
}

}  // namespace

std::vector<std::string> choose_agent_defaults(Experiment& experiment, const EnvSpec& env) {
  const EnvSpec spec = teams_of(env).front().spec;
  std::vector<std::string> notes;
  const bool is_open = leaves_agent_open(experiment);
  if (is_open) {
    const auto [type, reason] = pick_agent(experiment, env);
    experiment.agent.type = type;
    experiment = with_defaults(std::move(experiment));
    notes.push_back(fmt::format("Chose {}, as {}; set agent to choose another", algorithm_of(type).title, reason));
  }
  const Algorithm& algorithm = algorithm_of(experiment.agent.type);
  if (!experiment.agent.demonstrations.empty()) {
    experiment.agent.cloning_weight.default_to(
        LinearDecay{.start = 1, .end = 0, .steps = experiment.train.steps / 3 + 1});
  }
  // Such a config was tuned for its inputs and rewards as they are.
  const bool is_tuned =
      !is_open && (experiment.net.layers.is_given() ||
                   (algorithm.policy == PolicyKind::action_values && sets_agents_options(experiment)));
  const bool is_ppo = experiment.agent.type == AgentType::ppo;
  if (is_tuned && !experiment.net.layers.is_given()) {
    notes.emplace_back("Choosing no net, scaling or schedule, as a config that sets DQN's own keys is taken as tuned");
  }
  if (is_tuned && !is_ppo) return notes;

  if (!experiment.net.layers.is_given()) experiment.run.threads.default_to(0);
  const Wrappers wrappers(spec, experiment.env.wrappers, algorithm.action_form());
  const Layers layers = picture_layers(spec, wrappers);
  const bool has_pictures = !layers.empty();
  if (has_pictures && !experiment.net.layers.is_given()) {
    experiment.net.layers.default_to(layers);
    notes.emplace_back("Chose convolutions, as observations have a picture; set net.layers to choose others");
  }
  if (std::string note = choose_scaling(experiment, spec, wrappers, has_pictures); !note.empty()) notes.push_back(note);
  if (is_ppo) return notes;

  if (algorithm.has_replay) choose_replay(experiment, spec);
  if (!experiment.memory.is_given() && std::holds_alternative<HindsightMemory>(experiment.memory)) {
    notes.emplace_back("Chose hindsight replay, as the environment has goals; set memory to choose another");
  }
  if (algorithm.policy == PolicyKind::action_values) {
    choose_q_learning(experiment, is_open, has_pictures);
  } else {
    choose_schedules(experiment, has_pictures ? 3e-4 : 1e-3);
    if (!experiment.env.wrappers.is_given()) experiment.agent.initial_temperature.default_to(0.01);
  }
  return notes;
}

}  // namespace knurl
