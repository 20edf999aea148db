#include "agents/actor_critic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "agents/checks.hpp"
#include "agents/q_net.hpp"
#include "agents/recipe.hpp"
#include "nets/backends.hpp"

namespace knurl {
namespace {

std::string prefix_of(const std::string& net) { return net == "actor" ? "" : net + "/"; }

}  // namespace

Option critic_field(AgentOptions& options) {
  return {"critic", optional_section(options.critic), "`layers` of the critic's own; by default, those of `net`"};
}

EstimatorSpec spec_of(const AgentContext& context, NetPlan net, std::size_t batch_rows) {
  return {.net = std::move(net),
          .optimizer = context.recipe.optimizer,
          .batch_size = context.team.share_of(batch_rows).count,
          .threads = static_cast<std::size_t>(context.recipe.run.threads),
          .seed = context.recipe.seed,
          .team = &context.team};
}

NetPlan plan_actor(const AgentContext& context, std::size_t extra_outputs, const NetChanges& changes) {
  const auto& [spaces, recipe, team] = context;
  const PolicyHead head(with_elements(spaces).action, algorithm_of(recipe.agent.type).policy);
  return plan_net(recipe.net, observation_input(spaces), head.outputs() + extra_outputs, recipe.custom_layers, changes);
}

std::vector<Layer> critic_layers(const AgentRecipe& recipe) {
  if (recipe.agent.critic) return recipe.agent.critic->layers;
  std::vector<Layer> layers = recipe.net.layers;
  if (recipe.net.head == Head::none) layers.pop_back();  // That is the actor's head.
  return layers;
}

NetPlan plan_critic(const AgentRecipe& recipe, std::vector<Layer> layers, const NetInput& input, std::size_t outputs,
                    const NetChanges& changes) try {
  return plan_net({.layers = std::move(layers), .input_scale = recipe.net.input_scale}, input, outputs,
                  recipe.custom_layers, changes);
} catch (const OptionError& error) {
  if (recipe.agent.critic) {
    throw OptionError("agent.critic" + error.key().substr(error.key().find('.')), error.problem());
  }
  throw OptionError(error.key(),
                    fmt::format("in the critic, {}; give it agent.critic.layers of its own", error.problem()));
}

ActorCritic::ActorCritic(const AgentContext& context, const EstimatorSpec& actor_spec, std::size_t batch_rows)
    : ManagedAgent(context.spaces.copies * context.team.size()),
      team_(context.team),
      run_(context.recipe.run),
      spaces(with_elements(context.spaces)),
      options(context.recipe.agent),
      head(spaces.action, algorithm_of(options.type).policy),
      actor(add_net("actor", actor_spec)),
      actor_state(actor_spec.net, spaces.copies),
      noise(context.recipe.exploration, team_.own(Random(context.recipe.seed, "exploration")), spaces.copies,
            head.boxes()),
      random(team_.own(Random(context.recipe.seed, "policy"))),
      batch(spaces, actor_spec.batch_size, true),
      share(static_cast<float>(batch.rows()) / static_cast<float>(batch_rows)),
      outputs_(spaces.copies * actor_spec.net.outputs()),
      drawn_(spaces.copies * spaces.action_size()),
      stored_(drawn_.size()),
      best_(spaces.action_size()) {}

Estimator& ActorCritic::add_net(const std::string& name, const EstimatorSpec& spec) {
  return *nets_.emplace_back(Net{name, make_estimator(run_, spec)}).estimator;
}

Estimator& ActorCritic::add_target(const std::string& name, const Estimator& source) {
  EstimatorSpec spec = source.spec();
  spec.optimizer.reset();
  Estimator& target = add_net(name, spec);
  nets_.back().source = &source;
  target.blend_from(source, 1);
  return target;
}

void ActorCritic::blend_targets(double way) {
  for (const Net& net : nets_) {
    if (net.source != nullptr) net.estimator->blend_from(*net.source, way);
  }
}

void ActorCritic::compute(ArrayView observations, std::size_t rows, std::variant<CopyList, std::span<float>> state) {
  check_observations(spaces, observations, rows);
  outputs_.resize(rows * actor.spec().net.outputs());
  std::visit(Overloaded{[&](CopyList copies) { actor_state.predict(actor, copies, observations, outputs_); },
                        [&](std::span<float> states) { actor.predict(observations, outputs_, nullptr, states); }},
             state);
  check_finite("the net has diverged: an output", outputs_);
}

template <class Choose>
void ActorCritic::choose_actions(ArrayView observations, WritableView actions, std::span<const std::uint8_t> masks,
                                 std::variant<CopyList, std::span<float>> state, const Choose& choose) {
  const std::size_t width = spaces.action_size();
  const std::size_t rows = actions.size() / width;
  const bool is_whole = actions.type() == DType::int32 && head.boxes() == 0;
  check_size("actions", actions.size(), rows * width);
  check_masks(spaces, masks, rows);
  compute(observations, rows, state);
  for (std::size_t row = 0; row < rows; ++row) {
    head.read(&outputs_[row * (outputs_.size() / rows)], masks.empty() ? nullptr : &masks[row * (masks.size() / rows)]);
    const std::span<const float> action = choose(row);
    for (std::size_t i = 0; i < width; ++i) {
      if (is_whole) {
        actions.as<std::int32_t>()[row * width + i] = static_cast<std::int32_t>(action[i]);
      } else {
        actions.as<float>()[row * width + i] = head.scaled(i, action[i]);
      }
    }
  }
}

void ActorCritic::act_in(CopyList copies, ArrayView observations, WritableView actions,
                         std::span<const std::uint8_t> masks) {
  check_size("actions", actions.size(), rows_for(copies, spaces) * best_.size());
  choose_actions(observations, actions, masks, copies, [&](std::size_t row) {
    const std::size_t copy = copy_at(copies, row);
    const std::span action = std::span(drawn_).subspan(copy * best_.size(), best_.size());
    explore(noise.draw(copy), action);
    return action;
  });
}

void ActorCritic::act_greedily(ArrayView observations, WritableView actions, std::span<const std::uint8_t> masks,
                               std::span<float> states) {
  choose_actions(observations, actions, masks, states, [this](std::size_t) {
    head.best(best_);
    return std::span(best_);
  });
}

void ActorCritic::predict(ArrayView observations, std::span<float> values, std::span<float> states) {
  const std::size_t rows = values.size() / head.width();
  check_size("values", values.size(), rows * head.width());
  compute(observations, rows, states);
  for (std::size_t row = 0; row < rows; ++row) {
    head.read(&outputs_[row * (outputs_.size() / rows)], nullptr);
    head.values(values.subspan(row * head.width()));
  }
}

void ActorCritic::observe_in(CopyList copies, const Transitions& step) {
  const std::size_t rows = rows_for(copies, spaces);
  const std::size_t width = best_.size();
  check_transitions(spaces, step, rows);
  check_masks(spaces, step.masks, rows);
  // What was drawn is what has a probability, so that is stored, unless the program took another action.
  const std::uint8_t* mask = step.masks.data();
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t i = 0; i < width; ++i) {
      const float taken = number_in(step.actions, row * width + i);
      const float drawn = drawn_[copy_at(copies, row) * width + i];
      stored_[row * width + i] = taken == head.scaled(i, drawn) ? drawn : head.unscaled(i, taken);
      if (!spaces.has_masks || spaces.action[i].count == 0) continue;
      if (mask[static_cast<std::size_t>(taken)] == 0) throw InputError(fmt::format("action {} is masked", taken));
      mask += spaces.action[i].count;
    }
  }
  Transitions stored = step;
  stored.actions = std::span<const float>(stored_).first(rows * width);
  before_storing(copies, stored);
  memory().add(stored, copies);
  for (std::size_t row = 0; row < rows; ++row) {
    const bool ends = step.terminated[row] != 0 || step.truncated[row] != 0;
    actor_state.advance(copy_at(copies, row), ends);
    if (ends) noise.end_episode(copy_at(copies, row));
  }
}

void ActorCritic::cut_episodes() {
  memory().cut_episodes();
  actor_state.clear();
  for (std::size_t copy = 0; copy < spaces.copies; ++copy) noise.end_episode(copy);
}

double ActorCritic::imitate(const Columns& examples, float weight) {
  const auto rows = static_cast<float>(examples.rows());
  const Forward pass = actor.forward(examples.observations());
  double loss = 0;
  for (std::size_t i = 0; i < examples.rows(); ++i) {
    const Row row = examples.get(i);
    head.read(pass.outputs.row(i), row.mask);
    loss += head.imitate(static_cast<const float*>(row.action), weight / rows, pass.gradient.row(i)) / rows;
  }
  actor.backward();
  actor.step(learning_rate(), share);
  return loss;
}

double ActorCritic::learning_rate() const {
  return value_at(actor.spec().optimizer.value().learning_rate, learned_until);
}

Metrics ActorCritic::take_metrics() {
  Metrics metrics{{"updates", updates()}, {"learning_rate", learning_rate()}};
  for (auto& [name, mean] : means_) mean.move_to(metrics, name, team_);
  if (head.boxes() > 0) noise.report(steps(), metrics);
  memory().report(steps(), metrics);
  return metrics;
}

NamedArrays ActorCritic::weights() {
  NamedArrays arrays;
  exchange_parameters(Archive::saving_to(arrays));
  for (const Net& net : nets_) {
    if (net.source != nullptr) continue;
    for (auto& [name, array] : net.estimator->checked_weights()) arrays[prefix_of(net.name) + name] = std::move(array);
  }
  return arrays;
}

NamedArrays ActorCritic::gradients() {
  NamedArrays arrays;
  for (const Net& net : nets_) {
    if (net.source != nullptr) continue;
    for (auto& [name, array] : net.estimator->read(Estimator::Slot::gradients)) {
      arrays[prefix_of(net.name) + name] = std::move(array);
    }
  }
  return arrays;
}

void ActorCritic::set_weights(const NamedArrays& given) {
  const NamedArrays before = weights();
  for (const auto& [name, array] : given) {
    if (!before.contains(name)) throw InputError(fmt::format("the net has no array named {}", quote(name)));
  }
  try {
    restore_weights(given);
  } catch (const InputError&) {
    restore_weights(before);
    throw;
  }
  blend_targets(1);
}

void ActorCritic::restore_weights(const NamedArrays& weights) {
  exchange_parameters(Archive::restoring_from(weights));
  for (const Net& net : nets_) {
    if (net.source != nullptr) continue;
    NamedArrays own = net.estimator->read(Estimator::Slot::weights);
    for (auto& [name, array] : own) {
      const auto found = weights.find(prefix_of(net.name) + name);
      if (found == weights.end()) throw InputError(fmt::format("no array is named '{}{}'", prefix_of(net.name), name));
      array = found->second;
    }
    net.estimator->set_weights(own);
  }
}

std::vector<Knob> ActorCritic::knobs() {
  std::vector<Knob> knobs = noise.knobs();
  std::ranges::move(schedules_among("agent", algorithm_of(options.type).fields(options)), std::back_inserter(knobs));
  std::ranges::move(actor.knobs(), std::back_inserter(knobs));
  return knobs;
}

void ActorCritic::persist(const Archive& archive) {
  persist_steps(archive);
  actor_state.persist(archive.part("actor_state"));
  archive.number("learned_until", learned_until);
  archive.array("drawn", drawn_);
  for (auto& [name, mean] : means_) mean.persist(archive.part(name));
  for (const Net& net : nets_) net.estimator->persist(archive.part(net.name));
  memory().persist(archive.part("memory"));
  noise.persist(archive.part("exploration"));
  random.persist(archive.part("random"));
}

}  // namespace knurl
