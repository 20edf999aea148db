// `knurl env bench`: steps as training takes them, with resets, checks and wrappers, and no agent.
#include <fmt/format.h>

#include "agents/games/controllers.hpp"
#include "runners/formats/json.hpp"
#include "runners/tasks/copies.hpp"
#include "runners/tasks/progress.hpp"
#include "tools/cli/env_config.hpp"

namespace knurl::cli {
namespace {

EnvDriver open_driver(const EnvOptions& options) {
  std::unique_ptr<Env> env = make_env(options);
  const EnvSpec& spec = env->spec();
  DriverOptions driver{static_cast<std::size_t>(options.copies),
                       options.max_episode_steps.value_or(spec.max_episode_steps), options.wrappers};
  if (spec.action.space().kind != Space::Kind::discrete) driver.form = ActionForm::elements;
  if (spec.is_game()) driver.wrappers.clear();  // They belong to its players.
  bytes_of_copies(driver.copies, spec, Wrappers(spec, driver.wrappers, driver.form));
  return {std::move(env), driver};
}

Json measure(const Experiment& experiment, double wanted_seconds) {
  EnvDriver env = open_driver(experiment.env);
  env.start(Random(experiment.seed, "episodes"));
  Random random(experiment.seed, "actions");
  std::vector<float> actions(env.copies() * env.wrappers().actions().width());
  std::optional<Match> match;
  if (env.spec().is_game()) {
    match.emplace(env);
    for (std::size_t team = 0; team < match->game.teams().size(); ++team) {
      match->controllers[team] = {random_controller(match->game.teams()[team].spec, random)};
    }
    match->begin();
  }

  std::size_t rounds = 0;
  std::size_t episodes = 0;
  double seconds = 0;
  for (const Clock::time_point began = Clock::now(); seconds < wanted_seconds;) {
    // Reading the clock can cost more than a step.
    for (std::size_t left = rounds / 64 + 1; left > 0; --left, ++rounds) {
      if (match) {
        match->step();
      } else {
        env.wrappers().actions().draw(random, env.current().masks, actions);
        env.step(actions);
      }
      episodes += env.ended().size();
    }
    seconds = seconds_between(began, Clock::now());
  }
  const std::size_t steps = rounds * env.copies();
  return {{"id", env.spec().id},
          {"copies", env.copies()},
          {"transport", env.transport()},
          {"steps", steps},
          {"episodes", episodes},
          {"seconds", seconds},
          {"steps_per_second", static_cast<double>(steps) / seconds}};
}

}  // namespace

void env_bench_command(const Arguments& arguments, Output& out) {
  Arguments all = arguments;
  if (arguments.env.copies) all.overrides.push_back("env.copies=" + std::to_string(*arguments.env.copies));
  const Json result =
      env_config(all).use([&](const Experiment& experiment) { return measure(experiment, arguments.env.seconds); });
  if (arguments.json) return out.print(dump(result) + '\n');
  out.print(fmt::format("{}: {:.0f} steps a second (copies: {}; {})\n", result["id"].get<std::string>(),
                        result["steps_per_second"].get<double>(), result["copies"].get<std::size_t>(),
                        result["transport"].get<std::string>()));
}

}  // namespace knurl::cli
