#include "knurl/agents/recipe.hpp"

#include <fmt/format.h>

#include "knurl/agents/dqn.hpp"
#include "knurl/core/epochs.hpp"
#include "knurl/core/host.hpp"
#include "knurl/nets/backends.hpp"

namespace knurl {
namespace {

Horizon horizon_of(const AgentOptions& options) { return {static_cast<std::size_t>(options.n_step), options.gamma}; }

EstimatorSpec online_spec(const NetPlan& net, const AgentRecipe& recipe) {
  const LossOptions loss = std::holds_alternative<AutomaticLoss>(recipe.loss) ? Huber{} : recipe.loss;
  if (!is_regression(loss)) {
    throw OptionError("loss", fmt::format("found {}; an agent needs huber, mean_squared_error or mean_absolute_error",
                                          name_of(loss)));
  }
  return {net,
          loss,
          recipe.optimizer,
          static_cast<std::size_t>(recipe.batch_size),
          static_cast<std::size_t>(recipe.run.threads),
          {},
          recipe.seed};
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
  const double nets = other_bytes + estimator_bytes(spec) + estimator_bytes(target_spec(spec)) +
                      static_cast<double>(recipe.batch_size) * Columns::row_bytes(spaces);
  require_memory("net.layers",
                 fmt::format("a net of {} parameters, with batches of {},", spec.net.parameters(), recipe.batch_size),
                 nets);
  require_memory("memory.capacity", "this replay memory, with the net,",
                 nets + memory_bytes(recipe.memory, spaces, horizon_of(recipe.agent)));
}

}  // namespace

Section describe(AgentOptions& options) {
  const auto fields = [&options] {
    return Options{
        {"gamma", &options.gamma, "The discount for each step", at_least(0).up_to(1)},
        {"n_step", &options.n_step, "Real rewards summed before bootstrapping", at_least(1).up_to(1000)},
        {"warmup_steps", &options.warmup_steps, "Steps to collect before learning starts", at_least(0)},
        {"learn_every_steps", &options.learn_every_steps, "Steps between rounds of learning", at_least(1)},
        {"updates_per_learn", &options.updates_per_learn, "Updates in each round", at_least(1).up_to(100'000)},
        {"target_sync_steps", &options.target_sync_steps, "Steps between copies to the target net", at_least(1)},
        {"target_blend", &options.target_blend,
         "In place of copies: the share of the way that the target net moves after each update", above(0).up_to(1)},
    };
  };
  return {.fields = fields,
          .kind = choice_of(options.type, {"dqn", "ddqn"}),
          .rivals = {"target_sync_steps", "target_blend"}};
}

Option describe_seed(std::int64_t& seed) { return {"seed", &seed, "Every random stream comes from it", at_least(0)}; }

Option describe_batch_size(std::int64_t& batch_size) {
  return {"batch_size", &batch_size, "Transitions or rows in each update", at_least(1).up_to(1 << 20)};
}

EstimatorSpec plan_agent(const Spaces& spaces, AgentRecipe recipe, double other_bytes) {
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
  const Shape shape = spaces.observation_shape.empty() ? Shape{spaces.observation_size} : spaces.observation_shape;
  const NetInput input{shape, {}, spaces.stacks_frames};
  EstimatorSpec spec = online_spec(plan_net(recipe.net, input, spaces.action_count, recipe.custom_layers), recipe);
  check_fit(spaces, spec, recipe, other_bytes);
  return spec;
}

std::unique_ptr<Agent> make_agent(const Spaces& spaces, const AgentRecipe& recipe) {
  if (!recipe.net.init_from.empty()) {
    throw OptionError("net.init_from", "is for an experiment; give an agent of your own its weights with set_weights");
  }
  const EstimatorSpec spec = plan_agent(spaces, recipe);
  const Backend backend = choose_backend(recipe.run.backend, spec).backend;
  auto agent = std::make_unique<Dqn>(
      spaces, recipe.agent,
      Dqn::Parts{.online = make_estimator(backend, spec),
                 .target = make_estimator(backend, target_spec(spec)),
                 .memory = make_memory(recipe.memory, spaces, horizon_of(recipe.agent), Random(recipe.seed, "replay")),
                 .exploration = make_exploration(recipe.exploration, Random(recipe.seed, "exploration"))});
  agent->set_weights(initial_weights(spec.net, Random(recipe.seed, "weights")));
  return agent;
}

}  // namespace knurl
