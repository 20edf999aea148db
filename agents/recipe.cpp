#include "agents/recipe.hpp"

#include <fmt/format.h>

#include "agents/dqn.hpp"
#include "agents/pqn.hpp"
#include "core/epochs.hpp"
#include "core/host.hpp"
#include "nets/backends.hpp"

namespace knurl {
namespace {

bool is_pqn(const AgentRecipe& recipe) { return recipe.agent.type == AgentType::pqn; }

Horizon horizon_of(const AgentOptions& options) {
  return {static_cast<std::size_t>(options.n_step), options.gamma, options.munchausen};
}

std::size_t rollout_rows(const Spaces& spaces, const AgentOptions& options) {
  return spaces.copies * static_cast<std::size_t>(options.rollout_steps);
}

Loss loss_of(const AgentRecipe& recipe) {
  const LossOptions loss = std::holds_alternative<AutomaticLoss>(recipe.loss) ? Huber{} : recipe.loss;
  if (!is_regression(loss)) {
    throw OptionError("loss", fmt::format("found {}; an agent needs huber, mean_squared_error or mean_absolute_error",
                                          name_of(loss)));
  }
  return std::visit(
      Overloaded{[&](const NoDistribution&) { return Loss{loss}; },
                 [](const C51&) { return Loss{SoftmaxCrossEntropy{}}; },
                 [](const QuantileRegression& qr) { return Loss{.options = Huber{qr.kappa}, .is_quantile = true}; }},
      recipe.agent.distribution);
}

/// Over all ranks.
std::size_t batch_rows(const Spaces& spaces, const AgentRecipe& recipe, const Team& team) {
  const auto rows = static_cast<std::size_t>(recipe.batch_size);
  return is_pqn(recipe) ? std::min(rows, rollout_rows(spaces, recipe.agent) * team.size()) : rows;
}

MemoryOptions own_memory(MemoryOptions memory, const Team& team) {
  const auto ranks = static_cast<std::int64_t>(team.size());
  std::visit([&](auto& kind) { kind.capacity = (kind.capacity - 1) / ranks + 1; }, memory);
  return memory;
}

EstimatorSpec online_spec(const Spaces& spaces, const AgentRecipe& recipe, const Team& team) {
  const AgentOptions& options = recipe.agent;
  const ValueHead head(options, spaces.action_count);
  const Shape shape = spaces.observation_shape.empty() ? Shape{spaces.observation_size} : spaces.observation_shape;
  const NetChanges changes{options.layer_norm, options.noisy ? std::optional(options.noisy_sigma) : std::nullopt,
                           options.dueling ? head.width() : 0};
  const NetPlan net =
      plan_net(recipe.net, {shape, {}, spaces.stacks_frames}, head.outputs(), recipe.custom_layers, changes);
  if (options.noisy && std::ranges::none_of(net.layers, &LayerPlan::is_noisy)) {
    throw OptionError("agent.noisy", "needs a dense layer, and net.layers has none");
  }
  const Loss loss = loss_of(recipe);
  return {.net = net,
          .optimizer = recipe.optimizer,
          .batch_size = team.share_of(batch_rows(spaces, recipe, team)).count,
          .threads = static_cast<std::size_t>(recipe.run.threads),
          .terms = {{"loss", loss, 0, head.outputs()}},
          .seed = recipe.seed,
          .column_width = head.width(),
          .team = &team};
}

void check_combination(const AgentRecipe& recipe) {
  if (recipe.agent.dueling && recipe.net.head == Head::none) {
    throw OptionError("agent.dueling", "cannot be combined with net.head none, as it is a kind of head");
  }
  if (is_pqn(recipe) && !std::holds_alternative<UniformMemory>(recipe.memory)) {
    throw OptionError("memory.type", "prioritized cannot be combined with agent.type pqn, which has no replay");
  }
}

EstimatorSpec target_spec(EstimatorSpec spec) {
  spec.optimizer.reset();
  return spec;
}

void check_spaces(const Spaces& spaces) {
  if (spaces.observation_size == 0 || spaces.action_count == 0 || spaces.copies == 0) {
    throw InputError("observation_size, action_count and copies must each be at least 1");
  }
  if (!spaces.observation_shape.empty() && elements_in(spaces.observation_shape) != spaces.observation_size) {
    throw InputError("observation_shape must have observation_size elements");
  }
  if (spaces.observation_type != DType::float32 && spaces.observation_type != DType::uint8) {
    throw InputError(fmt::format("observations must be float32 or uint8, not {}", name_of(spaces.observation_type)));
  }
}

void check_fit(const Spaces& spaces, const EstimatorSpec& spec, const AgentRecipe& recipe, double other_bytes) {
  const double nets = other_bytes + estimator_bytes(spec) + (is_pqn(recipe) ? 0 : estimator_bytes(target_spec(spec))) +
                      static_cast<double>(recipe.batch_size) * Columns::row_bytes(spaces);
  require_memory("net.layers",
                 fmt::format("a net of {} parameters, with batches of {},", spec.net.parameters(), recipe.batch_size),
                 nets);
  if (is_pqn(recipe)) {
    const auto rows = static_cast<double>(rollout_rows(spaces, recipe.agent));
    return require_memory("agent.rollout_steps", "this rollout, with the net,",
                          nets + rows * Columns::row_bytes(spaces));
  }
  require_memory("memory.capacity", "this replay memory, with the net,",
                 nets + memory_bytes(own_memory(recipe.memory, *spec.team), spaces, horizon_of(recipe.agent)));
}

}  // namespace

EstimatorSpec plan_agent(const Spaces& spaces, AgentRecipe recipe, double other_bytes, const Team& team) {
  check_spaces(spaces);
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
  refuse_epochs(recipe.optimizer.learning_rate, "optimizer.learning_rate");
  check_combination(recipe);
  EstimatorSpec spec = online_spec(spaces, recipe, team);
  check_fit(spaces, spec, recipe, other_bytes);
  return spec;
}

std::unique_ptr<Agent> make_agent(const Spaces& spaces, const AgentRecipe& recipe) {
  return make_agent(spaces, recipe, Team::alone());
}

std::unique_ptr<Agent> make_agent(const Spaces& spaces, const AgentRecipe& recipe, const Team& team) {
  if (!recipe.net.init_from.empty()) {
    throw OptionError("net.init_from", "is for an experiment; give an agent of your own its weights with set_weights");
  }
  const EstimatorSpec spec = plan_agent(spaces, recipe, 0, team);
  const Backend backend = choose_backend(recipe.run, spec).backend;
  const AgentOptions& options = recipe.agent;
  const Random draws = team.own(Random(recipe.seed, "replay"));
  QAgent::Parts parts{make_estimator(backend, spec),
                      make_exploration(recipe.exploration, team.own(Random(recipe.seed, "exploration")), spaces.copies),
                      batch_rows(spaces, recipe, team)};
  std::unique_ptr<Agent> agent;
  if (is_pqn(recipe)) {
    agent = std::make_unique<Pqn>(spaces, options, std::move(parts), draws);
  } else {
    agent = std::make_unique<Dqn>(spaces, options, std::move(parts), make_estimator(backend, target_spec(spec)),
                                  make_memory(own_memory(recipe.memory, team), spaces, horizon_of(options), draws));
  }
  agent->set_weights(initial_weights(spec.net, Random(recipe.seed, "weights")));
  return agent;
}

}  // namespace knurl
