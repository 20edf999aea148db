#include "agents/ppo.hpp"

#include <algorithm>
#include <cmath>

#include "agents/checks.hpp"
#include "agents/q_net.hpp"

namespace knurl {
namespace {

Options ppo_fields(AgentOptions& options) {
  return rollout_fields(options) +
         Options{
             {"clip", &options.clip,
              "How far the ratio of an action's new probability to its old may gain from leaving 1",
              above(0).up_to(1e6)},
             {"entropy_weight", &options.entropy_weight, "Rewards a policy for staying random", at_least(0).up_to(1e6)},
             {"value_weight", &options.value_weight, "Of the critic's loss", at_least(0).up_to(1e6)},
             {"initial_deviation", &options.initial_deviation, "Of a Box's actions, which go from -1 to 1",
              at_least(1e-6).up_to(1000)},
             {"target_kl", &options.target_kl, "Ends a round of learning once the policy has moved 1.5 times this far",
              above(0)},
             {"shared", &options.shared, "One net gives both the policy and the value"},
             {"sequence_steps", &options.sequence_steps,
              "How many steps the gradient of a recurrent net goes back through", at_least(1).up_to(1 << 20)},
             critic_field(options)};
}

bool carries_state(const std::vector<EstimatorSpec>& nets) {
  return nets.front().net.state_size() + nets.back().net.state_size() > 0;
}

void fill_ppo_defaults(AgentRecipe& recipe, const Workload& workload) {
  constexpr double rate = 5e-4;
  recipe.agent.lambda.default_to(0.95);
  recipe.agent.rollout_steps.default_to(std::max<std::int64_t>(2048 / std::max<std::int64_t>(workload.copies, 1), 32));
  recipe.agent.passes.default_to(10);
  recipe.exploration.default_to(SampleActions{});
  recipe.net.layers.default_to(std::vector<Layer>(2, Dense{.units = 64, .activation = Activation::tanh}));
  // The steps of one sequence are much alike, so a minibatch needs several.
  if (std::ranges::any_of(recipe.net.layers, is_one_of<Lstm, Gru>)) recipe.batch_size.default_to(256);
  recipe.loss.default_to(MeanSquaredError{});
  recipe.optimizer.clip_norm.default_to(0.5);
  // It stays above 0, so that a run whose budget is raised goes on learning.
  recipe.optimizer.learning_rate.default_to(
      workload.steps > 0 ? Schedule(LinearDecay{.start = rate, .end = rate / 10, .steps = workload.steps}) : rate);
}

AgentPlan plan_ppo(const AgentContext& context) {
  const AgentRecipe& recipe = context.recipe;
  require_exploration(recipe.exploration, {"sample"});
  if (recipe.agent.shared && recipe.agent.critic) {
    throw OptionError("agent.critic", "cannot be combined with shared, which has one net");
  }
  if (!std::holds_alternative<NoDistribution>(recipe.agent.distribution)) {
    throw OptionError("agent.distribution", "cannot be combined with type ppo");
  }
  std::ignore = value_loss(recipe);
  AgentPlan plan = plan_rollout(context);
  const NetChanges changes{.carries_state = true};
  plan.nets = {{plan_actor(context, recipe.agent.shared ? 1 : 0, changes)}};
  if (!recipe.agent.shared) {
    plan.nets.push_back({plan_critic(recipe, critic_layers(recipe), observation_input(context.spaces), 1, changes)});
  }
  const bool is_recurrent = carries_state(plan.nets);
  if (plan.nets.front().net.state_size() > 0 && !recipe.agent.demonstrations.empty()) {
    throw OptionError("agent.demonstrations", "cannot be combined with a recurrent net; use stack_frames for memory");
  }
  const double rows = static_cast<double>(context.spaces.copies) * static_cast<double>(recipe.agent.rollout_steps);
  for (EstimatorSpec& net : plan.nets) {
    net = spec_of(context, net.net, minibatches_of(context, is_recurrent).rows);
    plan.memory_bytes += rows * static_cast<double>(net.net.state_size() * sizeof(float));
  }
  return plan;
}

/// The mean and variance over all ranks.
Moments moments_of(std::span<const float> numbers, const Team& team) {
  const auto count = static_cast<double>(numbers.size() * team.size());
  std::array<double, 1> mean{};
  for (const float number : numbers) mean[0] += number / count;
  team.sum(mean);
  std::array<double, 1> variance{};
  for (const float number : numbers) variance[0] += (number - mean[0]) * (number - mean[0]) / count;
  team.sum(variance);
  return {mean[0], variance[0]};
}

}  // namespace

const Algorithm ppo_algorithm{
    "ppo", "PPO", ppo_fields, fill_ppo_defaults, plan_ppo, make_as<Ppo>, 1, PolicyKind::gaussian, false};

Ppo::Ppo(const AgentContext& context, const AgentPlan& plan)
    : Ppo(context, plan, minibatches_of(context, carries_state(plan.nets))) {}

Ppo::Ppo(const AgentContext& context, const AgentPlan& plan, const Minibatches& minibatches)
    : ActorCritic(context, plan.nets.front(), minibatches.rows),
      critic_(options.shared ? actor : add_net("critic", plan.nets.back())),
      critic_state_(options.shared ? NetPlan() : critic_.spec().net, spaces.copies),
      log_deviations_(std::vector(head.boxes(), static_cast<float>(std::log(options.initial_deviation))),
                      context.recipe.optimizer, team()),
      value_loss_(value_loss(context.recipe)),
      rollout_(make_rollout(context, spaces, true, minibatches)),
      minibatches_(minibatches.count),
      old_log_probabilities_(rollout_.size()),
      values_(rollout_.size()),
      next_values_(rollout_.size()),
      returns_(rollout_.size()),
      advantages_(rollout_.size()),
      net_outputs_(std::max(batch.rows(), spaces.copies) * actor.spec().net.outputs()) {
  // A small last layer starts every state with nearly the same policy (Andrychowicz et al., 2021).
  critic_.set_weights(orthogonal_weights(critic_.spec().net, Random(context.recipe.seed, "critic"), 1));
  actor.set_weights(orthogonal_weights(actor.spec().net, Random(context.recipe.seed, "weights"), 0.01));
  head.set_log_deviations(log_deviations_.values());
  for (RecurrentState* state : {&actor_state, &critic_state_}) state->reserve_kept(rollout_.size(), batch.rows());
}

void Ppo::act_in(CopyList copies, ArrayView observations, WritableView actions, std::span<const std::uint8_t> masks) {
  ActorCritic::act_in(copies, observations, actions, masks);
  if (critic_state_.width() == 0) return;
  critic_state_.predict(critic_, copies, observations, std::span(net_outputs_).first(rows_for(copies, spaces)));
}

void Ppo::before_storing(CopyList copies, const Transitions& step) {
  if (actor_state.width() + critic_state_.width() == 0) return;
  for (std::size_t i = 0; i < step.rewards.size(); ++i) {
    for (RecurrentState* state : {&actor_state, &critic_state_}) state->keep(copy_at(copies, i), rollout_.coming(i));
    critic_state_.advance(copy_at(copies, i), step.terminated[i] != 0 || step.truncated[i] != 0);
  }
}

void Ppo::cut_episodes() {
  ActorCritic::cut_episodes();
  critic_state_.clear();
}

void Ppo::learn() {
  learned_until = steps();
  if (!rollout_.is_full()) return;
  evaluate_rollout();
  estimate_advantages();
  rollout_.finish();
  for (std::size_t left = minibatches_; left > 0 && update();) --left;
}

std::span<const float> Ppo::outputs_of(Estimator& net, const std::uint8_t* observations, std::size_t rows,
                                       std::span<float> states) {
  const std::span outputs = std::span(net_outputs_).first(rows * net.spec().net.outputs());
  net.predict({observations, rows * spaces.observation_size, spaces.observation_type}, outputs, nullptr, states);
  return outputs;
}

float Ppo::value_in(std::span<const float> outputs, std::size_t row) const {
  const float output = outputs[options.shared ? (row + 1) * (head.outputs() + 1) - 1 : row];
  return static_cast<float>(return_moments_[0] + deviation_of(return_moments_) * output);
}

float Ppo::value_after(std::size_t row) {
  const std::span<float> state = (options.shared ? actor_state : critic_state_).kept(row, 1);
  if (!state.empty()) std::ignore = outputs_of(critic_, rollout_.rows().observation(row), 1, state);
  return value_in(outputs_of(critic_, rollout_.rows().next_observation(row), 1, state), 0);
}

Forward Ppo::forward(Estimator& net, RecurrentState& state) {
  return net.forward(batch.observations(),
                     {rollout_.sequence_steps(), rollout_.starts(), state.kept(rollout_.drawn())});
}

void Ppo::evaluate_rollout() {
  const Columns& rows = rollout_.rows();
  for (std::size_t first = 0; first < rows.rows(); first += batch.rows()) {
    const std::size_t count = std::min(batch.rows(), rows.rows() - first);
    std::span<const float> outputs = outputs_of(actor, rows.observation(first), count, actor_state.kept(first, count));
    for (std::size_t i = 0, width = outputs.size() / count; i < count; ++i) {
      const Row row = rows.get(first + i);
      head.read(&outputs[i * width], row.mask);
      old_log_probabilities_[first + i] = head.log_probability(static_cast<const float*>(row.action));
    }
    if (!options.shared) {
      outputs = outputs_of(critic_, rows.observation(first), count, critic_state_.kept(first, count));
    }
    for (std::size_t i = 0; i < count; ++i) values_[first + i] = value_in(outputs, i);
  }
  // Where an episode is cut off, what counts is its own last observation.
  rollout_.for_each_backwards([&](std::size_t row, const std::size_t* next) {
    next_values_[row] = next != nullptr ? values_[*next] : rows.get(row).discount == 0 ? 0 : value_after(row);
  });
}

void Ppo::estimate_advantages() {
  lambda_returns(rollout_, next_values_, options.lambda, returns_);
  std::ranges::transform(returns_, values_, advantages_.begin(), std::minus());
  const std::array of_advantages = moments_of(advantages_, team());
  const auto [mean, variance] = moments_of(returns_, team());
  value_.add(mean - of_advantages[0]);
  if (variance > 0) explained_.add(1 - of_advantages[1] / variance);

  return_moments_ = with_rollout(return_moments_, {mean, variance}, ++rollouts_);
  const auto normalize = [](std::span<float> numbers, const Moments& moments) {
    const double deviation = deviation_of(moments);
    for (float& number : numbers) number = static_cast<float>((number - moments[0]) / deviation);
  };
  normalize(advantages_, of_advantages);
  normalize(returns_, return_moments_);
}

bool Ppo::update() {
  rollout_.sample(batch);
  const auto clip = static_cast<float>(value_at(options.clip, learned_until));
  const auto entropy_weight = static_cast<float>(value_at(options.entropy_weight, learned_until));
  const float each = 1 / static_cast<float>(batch.rows());

  const std::size_t used = options.shared ? 1 : 2;
  std::array<Forward, 2> passes{};
  for_nets(used, actor, [&](std::size_t i) {
    passes.at(i) = i == 0 ? forward(actor, actor_state) : forward(critic_, critic_state_);
  });
  const Forward& pass = passes[0];
  float policy_loss = 0;
  float entropy = 0;
  float kl = 0;
  float clipped = 0;
  for (std::size_t i = 0; i < batch.rows(); ++i) {
    const Row row = batch.get(i);
    const auto* action = static_cast<const float*>(row.action);
    const std::size_t index = rollout_.drawn()[i];
    head.read(pass.outputs.row(i), row.mask);
    const auto [surrogate, own_kl, is_clipped] =
        PpoRow(head.log_probability(action), old_log_probabilities_[index], advantages_[index], clip);
    head.backward(action, {surrogate.slope * each, -entropy_weight * each}, pass.gradient.row(i),
                  log_deviations_.gradient());
    policy_loss += surrogate.value * each;
    entropy += head.entropy() * each;
    kl += own_kl * each;
    clipped += is_clipped ? each : 0;
  }
  kl_.add(kl);
  if (options.target_kl) {
    std::array team_kl{kl * share};
    team().sum(team_kl);
    if (team_kl[0] > kl_stop_factor * *options.target_kl) {
      std::ranges::fill(log_deviations_.gradient(), 0.0F);
      return false;
    }
  }

  const double critic_loss = add_value_gradient(passes.at(options.shared ? 0 : 1));
  const double loss = policy_loss - entropy_weight * entropy + options.value_weight * critic_loss;
  check_loss(loss, updates() + 1);
  for_nets(used, actor, [&, rate = learning_rate()](std::size_t i) {
    Estimator& net = i == 0 ? actor : critic_;
    net.backward();
    net.step(rate, share);
  });
  log_deviations_.step(learning_rate(), share);
  head.set_log_deviations(log_deviations_.values());

  loss_.add(loss);
  policy_loss_.add(policy_loss);
  critic_loss_.add(critic_loss);
  entropy_.add(entropy);
  clipped_.add(clipped);
  if (after_update) after_update();
  return true;
}

double Ppo::add_value_gradient(const Forward& pass) {
  const std::size_t last = pass.outputs.columns - 1;
  const auto rows = static_cast<double>(batch.rows());
  double sum = 0;
  for (std::size_t i = 0; i < batch.rows(); ++i) {
    float& slope = pass.gradient.row(i)[last];
    sum += value_loss_({pass.outputs.row(i) + last, 1}, {&returns_[rollout_.drawn()[i]], 1}, {&slope, 1});
    slope *= static_cast<float>(options.value_weight / rows);
  }
  return sum / rows;
}

void Ppo::exchange_parameters(const Archive& archive) {
  log_deviations_.exchange(archive, log_deviation_name);
  head.set_log_deviations(log_deviations_.values());
  archive.array("critic/return_moments", return_moments_);
}

void Ppo::persist(const Archive& archive) {
  ActorCritic::persist(archive);
  log_deviations_.persist(archive.part("log_deviations"));
  head.set_log_deviations(log_deviations_.values());
  archive.array("return_moments", return_moments_);
  archive.number("rollouts", rollouts_);
  critic_state_.persist(archive.part("critic_state"));
}

}  // namespace knurl
