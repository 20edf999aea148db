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

void step_while_learning(Agent& agent, EnvDriver& env, ArrayView actions) {
  std::exception_ptr failure;
  env.step(actions, [&] {
    try {
      agent.learn();
    } catch (...) {
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

}  // namespace

void train_one_step(Agent& agent, EnvDriver& env, WritableView actions, Learning learning) {
  agent.act(env.inputs(), actions, env.current().masks);
  if (learning == Learning::before_step) agent.learn();
  learning == Learning::during_step ? step_while_learning(agent, env, actions) : env.step(actions);
  const StepResult& result = env.result();
  agent.observe({.observations = env.observations(env.previous()),
                 .actions = actions,
                 .rewards = result.rewards,
                 .next_observations = env.observations(result.next),
                 .terminated = result.terminated,
                 .truncated = result.truncated,
                 .next_masks = result.next.masks,
                 .masks = env.previous().masks});
  if (learning == Learning::after_step) agent.learn();
}

Chooser chooser_of(Policy& policy, EnvDriver& env) {
  env.persist_statistics(Archive::restoring_from(statistics_of(policy.wrappers)));
  policy.open(env.copies());
  return [&policy, &env](std::span<float> actions) {
    for (const Episode& episode : env.ended()) policy.begin_episode(episode.copy);
    policy.act(env.observations(env.current()), env.current().masks, actions);
  };
}

Stepper stepper_of(Chooser choose, EnvDriver& env) {
  return [choose = std::move(choose), &env,
          actions = std::vector<float>(env.copies() * env.wrappers().actions().width())]() mutable {
    choose(actions);
    env.step(actions);
    return env.ended();
  };
}

std::optional<Metrics> score(const Stepper& step, EnvDriver& env, const ScoreRequest& request,
                             const std::function<bool()>& should_stop) {
  std::vector<std::size_t> owed(env.copies(), request.episodes / env.copies());
  for (std::size_t copy = 0; copy < request.episodes % env.copies(); ++copy) ++owed[copy];
  std::vector<Episode> played;
  std::size_t cut = 0;
  env.start(request.seeds);
  while (std::ranges::max(owed) > 0) {
    if (should_stop()) return std::nullopt;
    for (const Episode& episode : step()) {
      if (owed[episode.copy] == 0) continue;
      cut += request.is_guarded && episode.is_cut ? 1 : 0;
      owed[episode.copy] = cut > 0 ? 0 : owed[episode.copy] - 1;
      played.push_back(episode);
      const auto info = row_of(env.result().info, episode.copy, env.spec().info_names.size());
      if (request.info != nullptr) request.info->add_ending(info);
      if (request.on_episode) request.on_episode(episode, info);
    }
  }
  Metrics metrics = summarise(played);
  if (cut > 0) metrics["cut_episodes"] = static_cast<double>(cut);
  if (request.info != nullptr) request.info->move_episode_means_to(metrics);
  return metrics;
}

}  // namespace knurl
