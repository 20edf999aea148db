#include "agents/recipe.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "agents/dqn.hpp"
#include "agents/ppo.hpp"
#include "agents/pqn.hpp"
#include "agents/sac.hpp"
#include "agents/td3.hpp"
#include "core/epochs.hpp"
#include "core/host.hpp"
#include "explorations/exploration.hpp"
#include "memories/memory.hpp"
#include "nets/backends.hpp"
#include "nets/describe.hpp"

namespace knurl {
namespace {

constexpr std::size_t most_outputs = 1'000'000;

void check_spaces(const Spaces& spaces) {
  if (spaces.observation_size == 0 || (spaces.action_count == 0 && spaces.action.empty()) || spaces.copies == 0) {
    throw InputError("observation_size, action_count and copies must each be at least 1");
  }
  if (spaces.action_count > 0 && !spaces.action.empty()) {
    throw InputError("set either action_count or action, not both");
  }
  for (const auto& [count, low, high] : spaces.action) {
    if (count == 0 && !(std::isfinite(high - low) && low <= high)) {
      throw InputError(fmt::format("an action goes from {} to {}; expected finite bounds, in order", low, high));
    }
  }
  if (!spaces.observation_shape.empty() && elements_in(spaces.observation_shape) != spaces.observation_size) {
    throw InputError("observation_shape must have observation_size elements");
  }
  if (spaces.observation_type != DType::float32 && spaces.observation_type != DType::uint8) {
    throw InputError(fmt::format("observations must be float32 or uint8, not {}", name_of(spaces.observation_type)));
  }
}

void validate(AgentRecipe recipe) {
  const Options options{describe_seed(recipe.seed),
                        {"agent", describe(recipe.agent)},
                        {"memory", describe(recipe.memory)},
                        {"exploration", describe(recipe.exploration)},
                        {"net", describe(recipe.net)},
                        {"loss", describe(recipe.loss)},
                        {"optimizer", describe(recipe.optimizer)},
                        describe_batch_size(recipe.batch_size),
                        {"run", describe(recipe.run)}};
  for (const Option& option : options) validate(option, std::string(option.name));
  if (recipe.net.ensemble != 1) throw OptionError("net.ensemble", "is only for supervised tasks; remove it");
  refuse_epochs(recipe.optimizer.learning_rate, "optimizer.learning_rate");
}

}  // namespace

std::span<const Algorithm* const> algorithms() {
  static constexpr std::array all{&dqn_algorithm, &ddqn_algorithm, &rainbow_algorithm, &pqn_algorithm,
                                  &ppo_algorithm, &sac_algorithm,  &td3_algorithm};
  return all;
}

AgentRecipe with_defaults(AgentRecipe recipe, const Workload& workload) {
  algorithm_of(recipe.agent.type).fill_defaults(recipe, workload);
  return recipe;
}

AgentPlan plan_agent(const AgentContext& context) {
  check_spaces(context.spaces);
  validate(context.recipe);
  const AgentOptions& options = context.recipe.agent;
  const Algorithm& algorithm = algorithm_of(options.type);
  if (!options.demonstrations.empty() && algorithm.policy == PolicyKind::action_values &&
      !std::holds_alternative<NoDistribution>(options.distribution)) {
    throw OptionError("agent.demonstrations",
                      "cannot be combined with a distribution of values; set agent.distribution to none");
  }
  AgentPlan plan = algorithm.plan(context);
  for (const LayerPlan& layer : plan.nets.front().net.layers) {
    if (!is_one_of<Lstm, Gru>(layer.options) || layer.state_size > 0 || layer.links.front().shape.size() > 1) continue;
    plan.warnings.push_back(
        fmt::format("layer {} takes the numbers of one observation for its steps, and remembers "
                    "nothing; only PPO carries state, so set agent to ppo, or add stack_frames",
                    quote(layer.name)));
  }
  return plan;
}

void check_fit(const AgentContext& context, const AgentPlan& plan, double other_bytes) {
  if (const std::size_t outputs = plan.nets.front().net.outputs(); outputs >= most_outputs) {
    throw OptionError("env",
                      fmt::format("its actions need a net with {} outputs, too many to learn; make them a "
                                  "MultiDiscrete of small parts, and use agent: ppo, which has outputs for each part",
                                  outputs));
  }
  const std::int64_t rows = context.recipe.batch_size;
  double bytes = other_bytes + static_cast<double>(rows) * Columns::row_bytes(context.spaces);
  for (const EstimatorSpec& net : plan.nets) bytes += estimator_bytes(net);
  require_memory("net.layers",
                 fmt::format("a net of {} parameters, with batches of {},", plan.nets.front().net.parameters(), rows),
                 bytes);
  require_memory(plan.memory_key, "its memory of transitions, with the net,", bytes + plan.memory_bytes);
}

std::unique_ptr<Agent> make_agent(const Spaces& spaces, const AgentRecipe& recipe) {
  if (!recipe.net.init_from.empty()) {
    throw OptionError("net.init_from", "is for an experiment; give an agent of your own its weights with set_weights");
  }
  if (!recipe.agent.demonstrations.empty()) {
    throw OptionError("agent.demonstrations", "is for an experiment; remove it");
  }
  return make_agent(
      {spaces, with_defaults(recipe, {.copies = static_cast<std::int64_t>(spaces.copies)}), Team::alone()});
}

std::unique_ptr<ManagedAgent> make_agent(const AgentContext& context) {
  const AgentPlan plan = plan_agent(context);
  check_fit(context, plan, 0);
  return algorithm_of(context.recipe.agent.type).make(context, plan);
}

}  // namespace knurl
