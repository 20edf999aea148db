#include "agents/policy.hpp"

#include "agents/checks.hpp"
#include "agents/recipe.hpp"
#include "nets/backends.hpp"

namespace knurl {
namespace {

EstimatorSpec acting_net(const Spaces& spaces, const AgentRecipe& recipe) {
  EstimatorSpec net = plan_agent({spaces, recipe, Team::alone()}).nets.front();
  net.optimizer.reset();
  return net;
}

}  // namespace

Spaces spaces_of(const EnvSpec& env, const Wrappers& wrappers, std::size_t copies) {
  return {.observation_size = wrappers.observation().elements,
          .action_count = wrappers.actions().size(),
          .copies = copies,
          .observation_type = wrappers.observation().type,
          .has_masks = env.has_masks,
          .observation_shape = wrappers.observation().shape,
          .stacks_frames = wrappers.stacks_frames()};
}

Policy::Policy(EnvSpec trained_on, const std::vector<Wrapper>& list, const AgentRecipe& recipe)
    : env(std::move(trained_on)),
      wrappers(env, list),
      net(acting_net(spaces_of(env, wrappers, 1), recipe)),
      head(recipe.agent, wrappers.actions().size()),
      run_(recipe.run),
      values_(head, 0) {
  wrappers.open(1);
}

void Policy::set_weights(const NamedArrays& arrays) {
  if (!estimator_) estimator_ = make_estimator(run_, net);
  estimator_->set_weights(take_statistics(arrays, wrappers));
}

void Policy::act(ArrayView observations, std::span<const std::uint8_t> masks, std::span<std::int32_t> actions) {
  values_.make(*estimator_, observations, actions.size());
  check_finite("the net has diverged: a Q value", values());
  for (std::size_t row = 0; row < actions.size(); ++row) {
    actions[row] =
        static_cast<std::int32_t>(values_.state(row, masks.empty() ? nullptr : &masks[row * head.actions()]).best());
  }
}

NamedArrays statistics_of(Wrappers& wrappers) {
  NamedArrays arrays;
  wrappers.persist_statistics(Archive::saving_to(arrays).part("wrappers"));
  return arrays;
}

NamedArrays take_statistics(NamedArrays arrays, Wrappers& wrappers) {
  wrappers.persist_statistics(Archive::restoring_from(arrays).part("wrappers"));
  for (const auto& [name, array] : statistics_of(wrappers)) arrays.erase(name);
  return arrays;
}

}  // namespace knurl
