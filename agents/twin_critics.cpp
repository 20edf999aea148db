#include "agents/twin_critics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "agents/checks.hpp"
#include "agents/q_net.hpp"
#include "agents/recipe.hpp"

namespace knurl {
namespace {

std::size_t critic_width(const AgentOptions& options) {
  const auto* quantiles = std::get_if<QuantileRegression>(&options.distribution);
  return quantiles != nullptr ? static_cast<std::size_t>(quantiles->quantiles) : 1;
}

/// No key of a Dict hides these.
const std::string whole_observation = "critic/observation";
const std::string whole_action = "critic/action";

NetInput critic_input(const Spaces& spaces) {
  const NetInput seen = observation_input(spaces);
  NetInput input{{spaces.observation_size + spaces.action_size()},
                 seen.has_steps ? std::vector<InputPart>() : seen.parts};
  for (const char* name : {"observation", whole_observation.c_str()}) input.parts.push_back({name, 0, seen.shape});
  for (const char* name : {"action", whole_action.c_str()}) {
    input.parts.push_back({name, spaces.observation_size, {spaces.action_size()}});
  }
  return input;
}

/// Layers that need the observation's shape or parts see it alone, and the action joins at a dense layer after them.
std::vector<Layer> joining_action(std::vector<Layer> layers, const NetInput& observation) {
  const auto names_inputs = [](const Layer& layer) { return !inputs_of(layer).empty(); };
  const auto names_action = [](const Layer& layer) { return std::ranges::count(inputs_of(layer), "action") > 0; };
  const auto after_names = std::find_if(layers.rbegin(), layers.rend(), names_inputs).base();
  const auto dense = std::find_if(after_names, layers.end(), is_one_of<Dense>);
  if (after_names == layers.begin() && std::all_of(layers.begin(), dense, is_one_of<Flatten, LayerNorm, Dropout>)) {
    return layers;
  }
  if (std::ranges::any_of(layers, names_action) &&
      std::ranges::count(observation.parts, "action", &InputPart::name) == 0) {
    return layers;
  }

  const auto place = dense - layers.begin();
  if (dense == layers.end()) layers.emplace_back(Dense{.units = 256, .activation = Activation::relu});
  std::get<Dense>(layers[static_cast<std::size_t>(place)]).input = {"critic_features", whole_action};
  layers.insert(layers.begin() + place, Flatten{.name = "critic_features"});
  if (names_inputs(layers.front())) return layers;
  if (observation.has_steps && observation.shape.size() > 2 && !is_one_of<ChannelsLast>(layers.front())) {
    layers.insert(layers.begin(), ChannelsLast{});
  }
  std::visit([](auto& first) { first.input = {whole_observation}; }, layers.front());
  return layers;
}

void check_twin_critics(const AgentContext& context) {
  const AgentOptions& options = context.recipe.agent;
  if (std::ranges::any_of(with_elements(context.spaces).action, &ActionElement::count)) {
    throw OptionError("agent.type",
                      fmt::format("found {}, which takes only Box actions, and some here are discrete; use ppo",
                                  algorithm_of(options.type).name));
  }
  if (std::holds_alternative<C51>(options.distribution)) {
    throw OptionError("agent.distribution", "found c51; a critic takes none or qr");
  }
  const auto width = static_cast<std::int64_t>(critic_width(options));
  if (width > 1 && options.dropped_quantiles >= width) {
    throw OptionError("agent.dropped_quantiles",
                      fmt::format("found {}; expected fewer than the {} quantiles", options.dropped_quantiles, width));
  }
}

}  // namespace

Options twin_critic_fields(AgentOptions& options) {
  return replay_fields(options) +
         Options{
             {"target_blend", &options.target_blend, "The share of the way that target nets move each time",
              above(0).up_to(1)},
             defaulted("policy_delay", options.policy_delay, "Updates of the critics for each of the actor",
                       at_least(1)),
             critic_field(options),
             defaulted(options.distribution, {"distribution", describe(options.distribution),
                                              "`qr` makes the critics learn quantiles of the return"}),
             {"dropped_quantiles", &options.dropped_quantiles,
              "The highest so many for each critic are left out of targets", at_least(0)},
             defaulted("layer_norm", options.layer_norm, "Puts a layer norm before each of the critics' activations"),
             {"dropout", &options.dropout, "Its rate after each of the critics' dense layers",
              float_ranges::fractions}};
}

void fill_twin_critic_defaults(AgentRecipe& recipe, const Workload& workload) {
  recipe.agent.target_blend = recipe.agent.target_blend.value_or(0.005);
  recipe.memory.default_to(UniformMemory{.capacity = std::clamp<std::int64_t>(workload.steps, 100'000, 1'000'000)});
  recipe.net.layers.default_to(std::vector<Layer>(2, Dense{.units = 256, .activation = Activation::relu}));
  recipe.loss.default_to(MeanSquaredError{});
  recipe.batch_size.default_to(256);
}

AgentPlan plan_twin_critics(const AgentContext& context) {
  const auto& [spaces, recipe, team] = context;
  check_twin_critics(context);
  std::ignore = value_loss(recipe);
  const NetInput seen = observation_input(spaces);
  const auto rows = static_cast<std::size_t>(recipe.batch_size);
  AgentPlan plan = plan_replay(context);
  plan.nets = {spec_of(context, plan_actor(context), rows)};
  const NetPlan critic =
      plan_critic(recipe, joining_action(critic_layers(recipe), seen), critic_input(spaces), critic_width(recipe.agent),
                  {.normalizes = recipe.agent.layer_norm, .dropout = recipe.agent.dropout});
  plan.nets.resize(5, spec_of(context, critic, rows));
  plan.nets[3].optimizer.reset();
  plan.nets[4].optimizer.reset();
  return plan;
}

TwinCritics::TwinCritics(const AgentContext& context, const AgentPlan& plan)
    : ActorCritic(context, plan.nets.front(), static_cast<std::size_t>(context.recipe.batch_size)),
      replay_(context, batch.rows()),
      value_loss_(value_loss(context.recipe)),
      width_(critic_width(options)),
      kept_(width_ == 1 ? 1 : 2 * (width_ - static_cast<std::size_t>(options.dropped_quantiles))),
      action_gain_(static_cast<float>(1 / context.recipe.net.input_scale)),
      inputs_(batch.rows() * (spaces.observation_size + head.boxes())),
      next_values_(2 * batch.rows() * width_),
      targets_(batch.rows() * 2 * width_),
      errors_(batch.rows()) {
  actor.set_weights(initial_weights(actor.spec().net, Random(context.recipe.seed, "weights")));
  for (std::size_t i = 0; i < 2; ++i) {
    const std::string name = fmt::format("critic_{}", i + 1);
    Random stream(context.recipe.seed, name);
    EstimatorSpec spec = plan.nets[1];
    spec.seed = static_cast<std::int64_t>(stream.next());  // For dropout of its own.
    critics_.at(i) = &add_net(name, spec);
    critics_.at(i)->set_weights(initial_weights(spec.net, stream));
    target_critics_.at(i) = &add_target("target_" + name, *critics_.at(i));
  }
}

void TwinCritics::explore(std::span<const float> normals, std::span<float> action) {
  if (steps() < options.warmup_steps) {
    // Uniform, and as correlated as the noise is.
    std::ranges::transform(normals, action.begin(),
                           [](float normal) { return std::erf(normal / std::numbers::sqrt2_v<float>); });
  } else if (noise.samples()) {
    head.sample(normals, random, action);
  } else {
    head.best(action);
    const float deviation = noise.deviation(steps());
    for (std::size_t i = 0; i < action.size(); ++i) {
      action[i] = std::clamp(action[i] + deviation * normals[i], -1.0F, 1.0F);
    }
  }
}

void TwinCritics::learn() {
  while (learned_until < steps()) {
    for (std::int64_t left = replay_.updates_due(++learned_until); left > 0; --left) {
      memory().sample(batch);
      if (after_sampling_replay) after_sampling_replay(batch);
      update();
      if (after_update) after_update();
    }
  }
}

ArrayView TwinCritics::joined(ArrayView observations, std::span<const float> actions) {
  const auto join = [&](auto seen) {
    float* next = inputs_.data();
    for (std::size_t row = 0; row < batch.rows(); ++row) {
      for (const float number : seen.subspan(row * spaces.observation_size, spaces.observation_size)) *next++ = number;
      for (const float number : actions.subspan(row * head.boxes(), head.boxes())) *next++ = number * action_gain_;
    }
  };
  observations.type() == DType::uint8 ? join(observations.as<std::uint8_t>()) : join(observations.as<float>());
  return inputs_;
}

/// The lowest of both targets' outputs, which offsets a critic's bias toward high values.
void TwinCritics::fill_targets(std::span<const float> next_actions, std::span<const float> bonuses) {
  const ArrayView inputs = joined(batch.next_observations(), next_actions);
  const std::size_t half = next_values_.size() / 2;
  const auto predict = [&](std::size_t i) {
    target_critics_.at(i)->predict(inputs, std::span(next_values_).subspan(i * half, half),
                                   options.dropout > 0 ? &random : nullptr);
  };
  // Their dropout draws from one stream, in turn.
  options.dropout > 0 ? (predict(0), predict(1)) : for_nets(2, *critics_[0], predict);
  for (std::size_t at = 0; at < half; at += width_) {
    for (std::size_t k = 0; k < 2 * width_; ++k) {
      targets_[2 * at + k] = next_values_[k / width_ * half + at + k % width_];
    }
  }
  for (std::size_t index = 0; index < batch.rows(); ++index) {
    const Row row = batch.get(index);
    const std::span both = std::span(targets_).subspan(index * 2 * width_, 2 * width_);
    width_ == 1 ? void(both[0] = std::min(both[0], both[1])) : void(std::ranges::sort(both));
    const float bonus = bonuses.empty() ? 0 : bonuses[index];
    for (float& target : both.first(kept_)) {
      target = row.discount == 0 ? row.reward : row.reward + row.discount * (target + bonus);
    }
  }
}

void TwinCritics::fit_critics(std::span<const float> next_actions, std::span<const float> bonuses) {
  fill_targets(next_actions, bonuses);
  const std::span<const float> importance = memory().weigh(learned_until);
  const ArrayView inputs = joined(batch.observations(), batch.actions().as<float>());
  const float each = 1 / static_cast<float>(batch.rows());
  std::ranges::fill(errors_, 0.0F);
  double loss = 0;
  float value = 0;
  std::array<Forward, 2> passes{};
  for_nets(2, *critics_[0], [&](std::size_t i) { passes.at(i) = critics_.at(i)->forward(inputs); });
  for (const Forward& pass : passes) {
    for (std::size_t row = 0; row < batch.rows(); ++row) {
      const std::span<const float> outputs(pass.outputs.row(row), width_);
      const std::span<const float> targets(&targets_[row * 2 * width_], kept_);
      const std::span slopes(pass.gradient.row(row), width_);
      const float weight = importance.empty() ? each : each * importance[row];
      const double own = value_loss_(outputs, targets, slopes);
      for (float& slope : slopes) slope *= weight;
      loss += own * weight / 2;
      value += std::accumulate(outputs.begin(), outputs.end(), 0.0F);
      errors_[row] += (width_ == 1 ? std::abs(outputs[0] - targets[0]) : static_cast<float>(own)) / 2;
    }
  }
  check_loss(loss, critics_[0]->updates() + 1);
  for_nets(2, *critics_[0], [&, rate = learning_rate()](std::size_t i) {
    critics_.at(i)->backward();
    critics_.at(i)->step(rate, share);
  });
  if (!importance.empty()) memory().prioritize(errors_);
  loss_.add(loss);
  q_value_.add(value * each / static_cast<float>(2 * width_));
}

float TwinCritics::value_gradient(std::span<const float> actions, Judge judge, std::span<float> gradient) {
  const ArrayView inputs = joined(batch.observations(), actions);
  const std::size_t used = judge == Judge::first ? 1 : 2;
  std::array<Forward, 2> passes{};
  for_nets(used, *critics_[0], [&](std::size_t i) { passes.at(i) = critics_.at(i)->forward(inputs); });
  const float weight = judge == Judge::lower ? 1 : 1 / static_cast<float>(used * width_);
  float sum = 0;
  for (std::size_t row = 0; row < batch.rows(); ++row) {
    const std::size_t lower =
        judge == Judge::lower && *passes[1].outputs.row(row) < *passes[0].outputs.row(row) ? 1 : 0;
    for (const Forward& pass : std::span(passes).subspan(lower, judge == Judge::lower ? 1 : used)) {
      for (std::size_t k = 0; k < width_; ++k) sum += (pass.gradient.row(row)[k] = weight) * pass.outputs.row(row)[k];
    }
  }
  std::ranges::fill(gradient, 0.0F);
  std::array<Matrix, 2> found{};
  for_nets(used, *critics_[0], [&](std::size_t i) { found.at(i) = critics_.at(i)->backward(Wanted::inputs); });
  for (const Matrix& slopes : std::span(found).first(used)) {
    for (std::size_t row = 0; row < batch.rows(); ++row) {
      for (std::size_t k = 0; k < head.boxes(); ++k) {
        gradient[row * head.boxes() + k] += slopes.row(row)[spaces.observation_size + k] * action_gain_;
      }
    }
  }
  return sum / static_cast<float>(batch.rows());
}

void TwinCritics::persist(const Archive& archive) {
  ActorCritic::persist(archive);
  if (archive.restoring()) replay_.forget();
}

}  // namespace knurl
