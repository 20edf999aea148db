#include "agents/policy.hpp"

#include "agents/checks.hpp"
#include "agents/ppo.hpp"
#include "agents/recipe.hpp"
#include "explorations/exploration.hpp"
#include "nets/backends.hpp"

namespace knurl {
namespace {

EstimatorSpec acting_net(const Spaces& spaces, const AgentRecipe& recipe) {
  EstimatorSpec net = plan_agent({spaces, recipe, Team::alone()}).nets.front();
  net.optimizer.reset();
  return net;
}

std::variant<ValueHead, PolicyHead> head_of(const Spaces& spaces, const AgentOptions& options) {
  if (spaces.action.empty()) return ValueHead(options, spaces.action_count);
  return PolicyHead(spaces.action, algorithm_of(options.type).policy);
}

}  // namespace

Spaces spaces_of(const EnvSpec& env, const Wrappers& wrappers, std::size_t copies) {
  const ActionMap& actions = wrappers.actions();
  Spaces spaces{.observation_size = wrappers.observation().elements,
                .copies = copies,
                .observation_type = wrappers.observation().type,
                .has_masks = env.has_masks,
                .observation_shape = wrappers.observation().shape,
                .stacks_frames = wrappers.stacks_frames(),
                .observation_parts = wrappers.parts()};
  if (actions.form() == ActionForm::list) {
    spaces.action_count = actions.choices();
  } else {
    spaces.action.assign(actions.elements().begin(), actions.elements().end());
  }
  return spaces;
}

Policy::Policy(EnvSpec trained_on, const std::vector<Wrapper>& list, const AgentRecipe& recipe)
    : env(std::move(trained_on)),
      wrappers(env, list, algorithm_of(recipe.agent.type).action_form()),
      net(acting_net(spaces_of(env, wrappers, 1), recipe)),
      head(head_of(spaces_of(env, wrappers, 1), recipe.agent)),
      run_(for_acting(recipe.run, net)) {
  wrappers.open(1);
  const auto* policy = std::get_if<PolicyHead>(&head);
  values_.resize(policy != nullptr ? policy->width() : wrappers.actions().choices());
  normals_.resize(policy != nullptr ? policy->boxes() : 0);
}

NamedArrays Policy::take_all_but_net(const NamedArrays& arrays) {
  NamedArrays own = take_statistics(arrays, wrappers);
  auto* policy = std::get_if<PolicyHead>(&head);
  if (policy != nullptr && policy->kind() == PolicyKind::gaussian && policy->boxes() > 0) {
    std::vector<float> log_deviations(policy->boxes());
    Archive::restoring_from(own).array(log_deviation_name, log_deviations);
    policy->set_log_deviations(log_deviations);
  }
  std::erase_if(own, [](const auto& array) { return array.first.find('/') != std::string::npos; });
  return own;
}

void Policy::set_weights(const NamedArrays& arrays) {
  if (!estimator_) estimator_ = make_estimator(run_, net);
  estimator_->set_weights(take_all_but_net(arrays));
}

bool Policy::can_sample() const {
  const auto* policy = std::get_if<PolicyHead>(&head);
  return policy != nullptr && policy->kind() != PolicyKind::deterministic;
}

void Policy::sample_from(Random random, const std::string& key) {
  if (!can_sample()) {
    throw OptionError(key, "only PPO and SAC have a distribution of actions to sample; leave it out");
  }
  random_ = random;
}

void Policy::act(ArrayView observations, std::span<const std::uint8_t> masks, std::span<float> actions,
                 CopyList copies) {
  const std::size_t width = wrappers.actions().width();
  const std::size_t outputs = net.net.outputs();
  const std::size_t rows = actions.size() / width;
  outputs_.resize(rows * outputs);
  state.predict(*estimator_, copies, observations, outputs_);
  check_finite(head.index() == 0 ? "the net has diverged: a Q value" : "the net has diverged: an output", outputs_);
  for (std::size_t row = 0; row < rows; ++row) {
    state.advance(copy_at(copies, row), false);
    decide(row_of(outputs_, row, outputs), masks.empty() ? nullptr : &masks[row * wrappers.actions().choices()],
           row_of(actions, row, width));
  }
}

void Policy::decide(std::span<float> outputs, const std::uint8_t* mask, std::span<float> action) {
  if (const auto* of_values = std::get_if<ValueHead>(&head)) {
    of_values->read(outputs.first(of_values->outputs()), values_);
    action[0] = static_cast<float>(ActionValues{values_, mask}.best());
    return;
  }
  auto& policy = std::get<PolicyHead>(head);
  policy.read(outputs.data(), mask);
  policy.values(values_);
  if (random_) random_->fill_normal(normals_);
  random_ ? policy.sample(normals_, *random_, action) : policy.best(action);
  for (std::size_t i = 0; i < action.size(); ++i) action[i] = policy.scaled(i, action[i]);
}

std::vector<Policy::Label> Policy::labels() const {
  const ActionMap& actions = wrappers.actions();
  std::vector<Label> all;
  if (actions.form() == ActionForm::list) {
    for (std::size_t choice = 0; choice < actions.choices(); ++choice) all.push_back({actions.numbers_of(choice)});
    return all;
  }
  for (std::size_t i = 0; i < actions.width(); ++i) {
    const std::optional<std::size_t> element = actions.width() > 1 ? std::optional(i) : std::nullopt;
    const std::size_t count = actions.elements()[i].count;
    if (count == 0) all.push_back({{}, element});
    for (std::size_t choice = 0; choice < count; ++choice) {
      all.push_back({{actions.number_of(i, static_cast<double>(choice))}, element});
    }
  }
  return all;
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
