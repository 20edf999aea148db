#include "agents/q_net.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "agents/value_head.hpp"
#include "explorations/exploration.hpp"
#include "nets/describe.hpp"

namespace knurl {

Loss value_loss(const AgentRecipe& recipe) {
  const LossOptions loss = std::holds_alternative<AutomaticLoss>(recipe.loss) ? Huber{} : recipe.loss.get();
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

NetInput observation_input(const Spaces& spaces) {
  NetInput input{spaces.observation_shape.empty() ? Shape{spaces.observation_size} : spaces.observation_shape,
                 {},
                 spaces.stacks_frames};
  const std::size_t frame = spaces.observation_size / (spaces.stacks_frames ? input.shape.front() : 1);
  for (auto [name, offset, shape] : spaces.observation_parts) {
    if (shape.empty() || offset + elements_in(shape) > frame) {
      throw InputError(
          fmt::format("the observation's part {} does not lie within its {} elements", quote(name), frame));
    }
    if (spaces.stacks_frames) shape.insert(shape.begin(), input.shape.front());
    input.parts.push_back({name, offset, shape});
  }
  return input;
}

Options q_net_fields(AgentOptions& options) {
  return {defaulted("dueling", options.dueling, "The head gives the state's value and each action's advantage"),
          defaulted("noisy", options.noisy, "Dense layers add learned noise to their weights, which explores"),
          {"noisy_sigma", &options.noisy_sigma, "Its first size", at_least(0).up_to(1000)},
          defaulted("layer_norm", options.layer_norm,
                    "Puts a layer norm before each dense layer's or convolution's activation")};
}

EstimatorSpec plan_q_net(const AgentContext& context, std::size_t batch_rows) {
  const auto& [spaces, recipe, team] = context;
  if (!spaces.action.empty()) {
    throw InputError("DQN needs a fixed list of actions; set action_count in place of action");
  }
  require_exploration(recipe.exploration, {"epsilon_greedy", "greedy", "boltzmann", "ez_greedy"});
  if (recipe.agent.dueling && recipe.net.head == Head::none) {
    throw OptionError("agent.dueling", "cannot be combined with net.head none, as it is a kind of head");
  }
  const AgentOptions& options = recipe.agent;
  const ValueHead head(options, spaces.action_count);

  const NetChanges changes{options.layer_norm, options.noisy ? std::optional(options.noisy_sigma) : std::nullopt,
                           options.dueling ? head.width() : 0};
  const NetPlan net = plan_net(recipe.net, observation_input(spaces), head.outputs(), recipe.custom_layers, changes);
  if (options.noisy && std::ranges::none_of(net.layers, &LayerPlan::is_noisy)) {
    throw OptionError("agent.noisy", "needs a dense layer, and net.layers has none");
  }
  const Loss loss = value_loss(recipe);
  return {.net = net,
          .optimizer = recipe.optimizer,
          .batch_size = team.share_of(batch_rows).count,
          .threads = static_cast<std::size_t>(recipe.run.threads),
          .terms = {{"loss", loss, 0, head.outputs()}},
          .seed = recipe.seed,
          .column_width = head.width(),
          .team = &team};
}

}  // namespace knurl
