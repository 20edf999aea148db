#include <limits>
#include <set>

#include "support/catch.hpp"
#include "support/scripted_env.hpp"

using namespace knurl;
using namespace knurl::test;

TEST_CASE("a cut-off episode keeps its true last observation") {
  EnvDriver env = drive({}, 3);
  for (int step = 0; step < 3; ++step) env.step(std::vector{0});
  CHECK(floats(env.observations(env.previous())) == std::vector{2.0F});
  CHECK(floats(env.observations(env.result().next)) == std::vector{3.0F});
  CHECK(floats(env.observations(env.current())) == std::vector{100.0F});
  CHECK(env.result().truncated[0] == 1);
  CHECK(env.result().terminated[0] == 0);
}

TEST_CASE("terminating on the time limit sets both flags and ends one episode") {
  EnvDriver env = drive({.lengths = {2}}, 2);
  env.step(std::vector{0});
  env.step(std::vector{0});
  CHECK(env.result().terminated[0] == 1);
  CHECK(env.result().truncated[0] == 1);
  REQUIRE(env.ended().size() == 1);
  CHECK(env.ended()[0].total_reward == 2);
}

TEST_CASE("no step crosses a reset, and a reset is not a step") {
  const std::vector lengths{2, 3, 5};
  EnvDriver env = drive({.lengths = lengths});
  std::vector<int> episodes(3);
  for (int step = 0; step < 30; ++step) {
    env.step(std::vector{0, 0, 0});
    for (std::size_t copy = 0; copy < 3; ++copy) {
      REQUIRE(floats(env.observations(env.result().next))[copy] == floats(env.observations(env.previous()))[copy] + 1);
    }
    for (const Episode& episode : env.ended()) {
      REQUIRE(episode.steps == lengths[episode.copy]);
      ++episodes[episode.copy];
    }
  }
  CHECK(episodes == std::vector{15, 10, 6});
}

TEST_CASE("episodes' seeds differ by run, copy and episode, and repeat with the run") {
  const auto seeds_of = [](std::int64_t seed) {
    auto owned = std::make_unique<ScriptedEnv>(Script{.lengths = {1, 1, 1, 1}});
    const ScriptedEnv& scripted = *owned;
    EnvDriver env(std::move(owned), {.copies = 4});
    env.start(Random(seed, "episodes"));
    env.step(std::vector{0, 0, 0, 0});
    return scripted.seeds_seen;
  };
  std::set<std::uint64_t> distinct;
  for (const std::int64_t seed : {1, 2}) {
    for (const std::uint64_t episode_seed : seeds_of(seed)) distinct.insert(episode_seed);
  }
  CHECK(distinct.size() == 16);
  CHECK(seeds_of(1) == seeds_of(1));
}

TEST_CASE("an environment gets its own action numbers") {
  auto owned = std::make_unique<ScriptedEnv>(Script{.lengths = {0, 0}, .action_start = -1});
  const ScriptedEnv& scripted = *owned;
  EnvDriver env(std::move(owned), {.copies = 2});
  env.start(Random(0, "episodes"));
  env.step(std::vector{0, 1});
  CHECK(scripted.actions_seen == std::vector{-1, 0});
}

TEST_CASE("a reward that is not finite names its source") {
  EnvDriver env = drive({.reward = std::numeric_limits<float>::infinity()});
  CHECK_THROWS_WITH(env.step(std::vector{0}), "Scripted gave a reward of inf in copy 0");
}
