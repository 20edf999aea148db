#include "runners/population/obstacles.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "agents/cuda/member.hpp"
#include "agents/on_policy.hpp"
#include "agents/policy.hpp"
#include "envs/loader.hpp"
#include "envs/plugin_spec.hpp"
#include "runners/config/defaults.hpp"

namespace knurl::population {
namespace {

using Obstacle = std::optional<std::string>;

/// The first that holds.
Obstacle first_of(std::initializer_list<std::pair<bool, const char*>> checks) {
  const auto* found = std::ranges::find_if(checks, [](const auto& check) { return check.first; });
  return found != checks.end() ? Obstacle(found->second) : std::nullopt;
}

Obstacle in_env(const EnvOptions& env, const EnvSpec& spec) {
  const Space& action = spec.action.space();
  const Space& seen = spec.observation.space();
  const auto* normalizer =
      env.wrappers.size() == 1 ? std::get_if<NormalizeObservations>(&env.wrappers.front()) : nullptr;
  return first_of({{cuda_extension_of(env) == nullptr || !spec.plain_state,
                    "an environment that is no plugin built with CUDA, in Knurl's own process"},
                   {spec.has_masks || !spec.info_names.empty() || spec.is_game(), "masks, info or several players"},
                   {seen.kind != Space::Kind::box || seen.type != DType::float32 || seen.shape.size() != 1,
                    "observations that are no vector of floats"},
                   {action.kind != Space::Kind::box && (action.kind != Space::Kind::discrete || action.starts[0] != 0),
                    "actions that are neither one choice from 0 nor a Box"},
                   {spec.action.elements() > cuda::most_action_elements, "an action of more than 16 numbers"},
                   {!env.curriculum.empty(), "env.curriculum"},
                   {!env.wrappers.empty() && (normalizer == nullptr || normalizer->on_replay),
                    "any wrapper but one normalize_observations without on_replay"}});
}

Obstacle in_agent(const Experiment& experiment) {
  const AgentOptions& agent = experiment.agent;
  const auto* sample = std::get_if<SampleActions>(&experiment.exploration.get());
  const bool is_ppo = agent.type == AgentType::ppo;
  const bool is_dqn = agent.type == AgentType::dqn || agent.type == AgentType::ddqn;
  const bool is_greedy = std::holds_alternative<EpsilonGreedy>(experiment.exploration) ||
                         std::holds_alternative<Greedy>(experiment.exploration);
  return first_of({{!is_ppo && !is_dqn, "any agent but dqn, ddqn and ppo"},
                   {!agent.demonstrations.empty(), "agent.demonstrations"},
                   {agent.dueling || agent.noisy || agent.layer_norm || agent.munchausen ||
                        !std::holds_alternative<NoDistribution>(agent.distribution),
                    "the variants of DQN"},
                   {!std::holds_alternative<UniformMemory>(experiment.memory), "any memory but uniform"},
                   {is_dqn ? !is_greedy : sample == nullptr || sample->correlation != 0, "that exploration"},
                   {is_ppo && agent.shared, "agent.shared"},
                   {!is_regression(experiment.loss), "that loss"},
                   {experiment.run.overlap, "run.overlap"},
                   {experiment.run.backend == Backend::torch, "run.backend: torch"},
                   {experiment.run.precision != Precision::float32, "any precision but float32"}});
}

Obstacle in_net(const NetPlan& net) {
  if (net.layers.size() > cuda::most_layers) return fmt::format("more than {} hidden layers", cuda::most_layers - 1);
  for (const LayerPlan& layer : net.layers) {
    const auto* dense = std::get_if<Dense>(&layer.options);
    const Activation activation = layer.activation();
    const bool is_known = activation == Activation::relu || activation == Activation::tanh;
    if (dense == nullptr || !dense->input.empty() || !layer.trains || dense->l1 != 0 || dense->l2 != 0 ||
        (activation != Activation::linear && (!is_known || &layer == &net.layers.back()))) {
      return fmt::format("the layer {}, as they have only plain dense layers with relu or tanh", quote(layer.name));
    }
  }
  return std::nullopt;
}

}  // namespace

MemberPlan::MemberPlan(Experiment given, EnvSpec spec)
    : experiment(std::move(given)),
      env(std::move(spec)),
      is_ppo(experiment.agent.type == AgentType::ppo),
      spaces(spaces_of(env, Wrappers(env, experiment.env.wrappers, algorithm_of(experiment.agent.type).action_form()),
                       static_cast<std::size_t>(experiment.env.copies))),
      nets(plan_agent({spaces, agent_recipe(experiment), Team::alone()}).nets),
      table_rows(is_ppo ? spaces.copies * static_cast<std::size_t>(experiment.agent.rollout_steps)
                        : static_cast<std::size_t>(std::get<UniformMemory>(experiment.memory).capacity)) {
  if (is_ppo) minibatches = minibatches_of({spaces, agent_recipe(experiment), Team::alone()}).count;
}

int MemberPlan::net_floats() const {
  int most = 0;
  for (const EstimatorSpec& spec : nets) {
    int units = cuda::padded(static_cast<int>(spec.net.inputs()));
    for (const LayerPlan& layer : spec.net.layers) units += cuda::padded(static_cast<int>(layer.outputs()));
    most = std::max(most, units);
  }
  return most;
}

/// With an odd number of tiles, the rows that a warp reads together are in different banks.
int MemberPlan::row_floats() const {
  const int room = is_ppo ? cuda::policy_floats * static_cast<int>(nets.front().net.outputs()) : 0;
  return (cuda::tiles_in(net_floats() + room) | 1) * cuda::tile;
}

double MemberPlan::device_bytes() const {
  constexpr double small_arrays = 1 << 20;
  const double row_bytes = Columns::row_bytes(spaces) + (is_ppo ? 6 * sizeof(float) : 0);
  const std::size_t numbers = 8 * (nets.front().net.parameters() + nets.back().net.parameters());
  const std::size_t each_copy =
      env.state_bytes + env.observation.bytes() * static_cast<std::size_t>(4 + experiment.agent.n_step);
  return static_cast<double>(table_rows) * row_bytes +
         static_cast<double>(numbers * sizeof(float) + spaces.copies * each_copy) + small_arrays;
}

const KnurlCuda* cuda_extension_of(const EnvOptions& env) {
  if (python_source(env) || !env.connect.empty() || env.isolate || env.workers > 1 || env.timeout_seconds > 0) {
    return nullptr;
  }
  const KnurlEnv plugin = known_fields(find_plugin(env));
  const auto* table =
      plugin.extension != nullptr ? static_cast<const KnurlCuda*>(plugin.extension(KNURL_CUDA_V1)) : nullptr;
  return table != nullptr && table->size >= sizeof(KnurlCuda) && table->reset != nullptr && table->step != nullptr
             ? table
             : nullptr;
}

std::optional<std::string> find_obstacle(const Experiment& experiment, const TaskPlan& plan) {
  if (!plan.env) return "a supervised task";
  if (Obstacle found = in_env(experiment.env, *plan.env)) return found;
  if (Obstacle found = in_agent(experiment)) return found;
  const MemberPlan member(experiment, *plan.env);
  for (const EstimatorSpec& spec : member.nets) {
    if (Obstacle found = in_net(spec.net)) return found;
  }
  if (member.table_rows > std::numeric_limits<std::int32_t>::max()) return "a memory of over 2^31 rows";
  const std::size_t most = plan.backend.gpu->shared_bytes();
  const std::size_t needed = sizeof(float) * cuda::most_rows * member.row_floats();
  if (needed <= most) return std::nullopt;
  return fmt::format("a net this wide, which needs {} KiB of shared memory where the GPU has {}", needed >> 10,
                     most >> 10);
}

}  // namespace knurl::population
