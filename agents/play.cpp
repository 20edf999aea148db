#include "agents/play.hpp"

#include <algorithm>
#include <cmath>

namespace knurl {
namespace {

Metrics summarise(const std::vector<Episode>& played) {
  const auto mean = [&](const auto& of) {
    double sum = 0;
    for (const Episode& episode : played) sum += static_cast<double>(std::invoke(of, episode));
    return sum / static_cast<double>(played.size());
  };
  const double mean_return = mean(&Episode::total_reward);
  const auto [worst, best] = std::ranges::minmax(played, {}, &Episode::total_reward);
  return {
      {"mean_return", mean_return},
      {"std_return", std::sqrt(mean([&](const Episode& one) { return std::pow(one.total_reward - mean_return, 2); }))},
      {"min_return", worst.total_reward},
      {"max_return", best.total_reward},
      {"mean_episode_steps", mean(&Episode::steps)},
      {"episodes", played.size()}};
}

}  // namespace

Spaces spaces_of(const EnvSpec& spec, const Wrappers& wrappers, std::size_t copies) {
  return {.observation_size = wrappers.observation().elements,
          .action_count = wrappers.actions().size(),
          .copies = copies,
          .observation_type = wrappers.observation().type,
          .has_masks = spec.has_masks,
          .observation_shape = wrappers.observation().shape,
          .stacks_frames = wrappers.stacks_frames()};
}

void train_one_step(Agent& agent, EnvDriver& env, std::span<std::int32_t> actions) {
  agent.act(env.observations(env.current()), actions, env.current().masks);
  env.step(actions);
  const StepResult& result = env.result();
  agent.observe({.observations = env.observations(env.previous()),
                 .actions = actions,
                 .rewards = result.rewards,
                 .next_observations = env.observations(result.next),
                 .terminated = result.terminated,
                 .truncated = result.truncated,
                 .next_masks = result.next.masks,
                 .masks = env.previous().masks});
  agent.learn();
}

std::optional<Metrics> score(Agent& agent, EnvDriver& env, std::size_t episodes, const Random& seeds,
                             const std::function<bool()>& should_stop) {
  std::vector<std::size_t> owed(env.copies(), episodes / env.copies());
  for (std::size_t copy = 0; copy < episodes % env.copies(); ++copy) ++owed[copy];

  std::vector<Episode> played;
  std::vector<std::int32_t> actions(env.copies());
  env.start(seeds);
  while (played.size() < episodes) {
    if (should_stop()) return std::nullopt;
    agent.act_greedily(env.observations(env.current()), actions, env.current().masks);
    env.step(actions);
    for (const Episode& episode : env.ended()) {
      if (owed[episode.copy] == 0) continue;
      --owed[episode.copy];
      played.push_back(episode);
    }
  }
  return summarise(played);
}

NamedArrays statistics_of(EnvDriver& env) {
  NamedArrays arrays;
  env.persist_statistics(Archive::saving_to(arrays));
  return arrays;
}

void set_weights(Agent& agent, EnvDriver& env, const NamedArrays& weights) {
  NamedArrays of_net = weights;
  for (const auto& [name, array] : statistics_of(env)) of_net.erase(name);
  agent.set_weights(of_net);
  env.persist_statistics(Archive::restoring_from(weights));
}

}  // namespace knurl
