#include "runners/population/binding.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace knurl::population {
namespace {

using Rule = cuda::Optimizer::Rule;

cuda::Mean mean_named(const std::string& name, const DeviceState& on_device) {
  cuda::Mean mean{};
  on_device.bind(mean.sum, name + ".sum");
  on_device.bind(mean.count, name + ".count");
  return mean;
}

cuda::Net net_named(const std::string& name, const NetPlan& plan, int row_floats, bool trains, DeviceState& on_device) {
  cuda::Net net{};
  net.input_scale = static_cast<float>(plan.input_scale);
  net.row_floats = row_floats;
  for (const LayerPlan& layer : plan.layers) {
    const auto array_of = [&](const ParameterPlan& array) {
      const std::string own = layer.name + "." + array.name;
      cuda::Saved saved{};
      on_device.bind(saved.values, fmt::format("{}.weights.{}", name, own));
      if (!trains) return saved;
      on_device.bind(saved.first_moment, fmt::format("{}.first_moment.{}", name, own));
      on_device.bind(saved.second_moment, fmt::format("{}.second_moment.{}", name, own));
      return saved;
    };
    const cuda::DenseLayer& dense = net.layers[net.depth++] = {
        static_cast<int>(layer.inputs()), static_cast<int>(layer.outputs()), layer.activation(), net.size,
        array_of(layer.arrays[0]),        array_of(layer.arrays[1])};
    net.size = dense.biases_at() + cuda::padded(dense.outputs);
    net.outputs_at += cuda::padded(dense.inputs);
  }
  on_device.reserve(net.values, net.size);
  if (!trains) return net;
  on_device.bind(net.updates, name + ".updates");
  for (float** array : {&net.gradient, &net.first_moment, &net.second_moment}) on_device.reserve(*array, net.size);
  return net;
}

cuda::Optimizer optimizer_of(const OptimizerOptions& options) {
  cuda::Optimizer own{};
  own.clip_norm = options.clip_norm.value_or(0);
  own.clip_value = static_cast<float>(options.clip_value.value_or(0));
  const auto set = [&](Rule rule, auto& field, const auto& value) {
    own.rule = rule;
    field = value;
  };
  std::visit(Overloaded{[&](const Adam& rule) { set(Rule::adam, own.adam, rule); },
                        [&](const AdamW& rule) { set(Rule::adam_w, own.adam_w, rule); },
                        [&](const Sgd& rule) { set(Rule::sgd, own.sgd, rule); },
                        [&](const RmsProp& rule) { set(Rule::rms_prop, own.rms_prop, rule); },
                        [&](const Adagrad& rule) { set(Rule::adagrad, own.adagrad, rule); }},
             options.type);
  return own;
}

cuda::Regression regression_of(const LossOptions& loss) {
  using enum cuda::Regression::Kind;
  if (const auto* own = std::get_if<Huber>(&loss)) return {huber, *own};
  return {std::holds_alternative<MeanSquaredError>(loss) ? squared : absolute, {}};
}

void bind_episodes(const MemberPlan& plan, DeviceState& on_device, cuda::Episodes& own) {
  const EnvOptions& env = plan.experiment.env;
  own.copies = static_cast<int>(env.copies);
  own.most_steps = env.max_episode_steps.value_or(plan.env.max_episode_steps);
  on_device.bind(own.seeds, "env.seeds.state");
  on_device.bind(own.started, "env.episodes_started");
  on_device.bind(own.lengths, "env.lengths");
  on_device.bind(own.returns, "env.returns");
  on_device.bind(own.observations, "env.observations");
  on_device.bind(own.ended, "episodes_ended");
  own.mean_return = mean_named("return", on_device);
  own.mean_length = mean_named("length", on_device);
  on_device.reserve(own.next_observations, plan.spaces.copies * plan.spaces.observation_size);
  if (env.wrappers.empty()) return;
  const auto& normalizer = std::get<NormalizeObservations>(env.wrappers.front());
  own.epsilon = normalizer.epsilon;
  own.clip = normalizer.clip;
  on_device.bind(own.seen, "env.wrappers.0.count");
  on_device.bind(own.mean, "env.wrappers.0.mean");
  on_device.bind(own.variance, "env.wrappers.0.variance");
}

void bind_dqn(const MemberPlan& plan, DeviceState& on_device, cuda::DqnState& own) {
  const AgentOptions& options = plan.experiment.agent;
  own.target = net_named("agent.target", plan.nets.back().net, plan.row_floats(), false, on_device);
  own.is_double = options.type != AgentType::dqn;
  own.is_greedy = std::holds_alternative<Greedy>(plan.experiment.exploration);
  own.n_step = static_cast<int>(options.n_step);
  own.warmup_steps = options.warmup_steps;
  own.learn_every_steps = options.learn_every_steps;
  own.updates_per_learn = options.updates_per_learn;
  own.target_sync_steps = options.target_sync_steps;
  own.target_blend = static_cast<float>(options.target_blend.value_or(0));
  own.q_value = mean_named("agent.q_value", on_device);
  on_device.bind(own.exploration, "agent.exploration.random.state");
  on_device.bind(own.added, "agent.memory.added");
  on_device.bind(own.target_syncs, "agent.target_syncs");
  on_device.bind(own.updates_at_sync, "agent.updates_at_sync");
  on_device.bind(own.observations, "agent.memory.windows.observations");
  on_device.bind(own.actions, "agent.memory.windows.actions");
  on_device.bind(own.rewards, "agent.memory.windows.rewards");
  on_device.bind(own.oldest, "agent.memory.windows.oldest");
  on_device.bind(own.waiting, "agent.memory.windows.waiting");
  on_device.bind(own.next_observations, "agent.memory.windows.next_observations");
}

void bind_ppo(const MemberPlan& plan, DeviceState& on_device, cuda::PpoState& own) {
  const AgentOptions& options = plan.experiment.agent;
  const std::vector<ActionElement>& action = plan.spaces.action;
  own.critic = net_named("agent.critic", plan.nets.back().net, plan.row_floats(), true, on_device);
  own.elements = static_cast<int>(action.size());
  std::ranges::copy(action, std::begin(own.action));
  own.boxes = action.front().count == 0 ? own.elements : 0;
  if (own.boxes > 0) {
    own.deviations = net_named("agent.log_deviations", plan_net({.layers = std::vector<Layer>()}, {{1}}, action.size()),
                               0, true, on_device);
  }
  own.rollout_steps = options.rollout_steps;
  own.minibatches = static_cast<std::int64_t>(plan.minibatches);
  own.lambda = options.lambda;
  own.value_weight = static_cast<float>(options.value_weight);
  own.target_kl = options.target_kl.value_or(0);
  on_device.bind(own.policy, "agent.random.state");
  on_device.bind(own.noise, "agent.exploration.random.state");
  on_device.bind(own.normals, "agent.exploration.values");
  on_device.bind(own.drawn, "agent.drawn");
  on_device.bind(own.rollout_step, "agent.memory.steps");
  on_device.bind(own.finished_at, "agent.memory.finished_at");
  on_device.bind(own.ends_episode, "agent.memory.ends_episode");
  on_device.bind(own.return_moments, "agent.return_moments");
  on_device.bind(own.rollouts, "agent.rollouts");
  own.policy_loss = mean_named("agent.policy_loss", on_device);
  own.value_loss = mean_named("agent.value_loss", on_device);
  own.kl = mean_named("agent.kl", on_device);
  own.clipped_share = mean_named("agent.clipped_share", on_device);
  own.entropy = mean_named("agent.entropy", on_device);
  own.explained_variance = mean_named("agent.explained_variance", on_device);
  own.value = mean_named("agent.value", on_device);
  for (float** column : {&own.old_log_probabilities, &own.values, &own.returns, &own.advantages}) {
    on_device.reserve(*column, plan.table_rows);
  }
  on_device.reserve(own.order, plan.table_rows);
  on_device.reserve(own.batch, plan.nets.front().batch_size);
  own.room_at = plan.net_floats();
}

}  // namespace

cuda::Member bind_member(const MemberPlan& plan, std::size_t first_copy, DeviceState& on_device) {
  const Experiment& experiment = plan.experiment;
  cuda::Member member{};
  member.episodes.first_copy = static_cast<int>(first_copy);
  bind_episodes(plan, on_device, member.episodes);
  member.net = net_named(plan.is_ppo ? "agent.actor" : "agent.online", plan.nets.front().net, plan.row_floats(), true,
                         on_device);
  member.optimizer = optimizer_of(experiment.optimizer);
  member.loss = regression_of(experiment.loss);
  member.gamma = experiment.agent.gamma;
  member.batch_rows = static_cast<int>(plan.nets.front().batch_size);
  member.small_arrays = on_device.small_arrays().data();
  member.small_bytes = static_cast<int>(on_device.small_arrays().size());
  member.mean_loss = mean_named("agent.loss", on_device);
  member.table.capacity = static_cast<std::int64_t>(plan.table_rows);
  on_device.bind(member.table.observations, "agent.memory.rows.observations");
  on_device.bind(member.table.actions, "agent.memory.rows.actions");
  on_device.bind(member.table.rewards, "agent.memory.rows.rewards");
  on_device.bind(member.table.discounts, "agent.memory.rows.discounts");
  on_device.bind(member.table.next_observations, "agent.memory.rows.next_observations");
  on_device.bind(member.sampling, "agent.memory.random.state");
  on_device.bind(member.steps, "agent.steps");
  on_device.bind(member.learned_until, "agent.learned_until");
  plan.is_ppo ? bind_ppo(plan, on_device, member.ppo) : bind_dqn(plan, on_device, member.dqn);
  return member;
}

cuda::Scheduled scheduled_at(const Experiment& experiment, std::int64_t step) {
  const auto* rule = std::get_if<EpsilonGreedy>(&experiment.exploration.get());
  return {value_at(experiment.optimizer.learning_rate, step), rule != nullptr ? value_at(rule->epsilon, step) : 0,
          static_cast<float>(value_at(experiment.agent.clip, step)),
          static_cast<float>(value_at(experiment.agent.entropy_weight, step))};
}

}  // namespace knurl::population
