// PPO, SAC and TD3 in a program's own loop, on problems whose answers are known.
#include <cmath>
#include <functional>

#include "support/catch.hpp"
#include "support/scripted_env.hpp"
#include "support/tables.hpp"

using namespace knurl;
using namespace knurl::test;

namespace {

using Floats = std::vector<float>;

AgentRecipe small_recipe(AgentOptions options) {
  options.warmup_steps = 50;
  options.rollout_steps.default_to(64);
  options.rollout_steps.set_given();
  return {
      .agent = options, .net = {{Dense{16, Activation::tanh}}}, .optimizer = {.learning_rate = 0.01}, .batch_size = 32};
}

/// Episodes of one step, on an observation of 0. Returns the last metrics.
Metrics play_bandit(Agent& agent, std::size_t width, int episodes, const std::function<float(const Floats&)>& reward) {
  const Floats seen{0};
  Floats action(width);
  for (int left = episodes; left > 0; --left) {
    if (left == 100) std::ignore = agent.take_metrics();
    agent.act(seen, action);
    agent.observe({seen, action, Floats{reward(action)}, seen, Bytes{1}, Bytes{0}});
    agent.learn();
  }
  return agent.take_metrics();
}

Spaces boxes(std::vector<ActionElement> elements) { return {.observation_size = 1, .action = std::move(elements)}; }

NamedArrays arrays_under(const NamedArrays& state, std::string_view prefix) {
  NamedArrays arrays = state;
  std::erase_if(arrays, [&](const auto& array) { return !array.first.starts_with(prefix); });
  REQUIRE(!arrays.empty());
  return arrays;
}

}  // namespace

TEST_CASE("PPO's values look past a time limit") {
  const auto agent =
      make_agent({1, 2}, small_recipe({.type = AgentType::ppo, .gamma = 0.9, .shared = GENERATE(false, true)}));
  const Floats seen{0};
  std::array action{0};
  for (int step = 1; step <= 6000; ++step) {
    if (step == 5800) std::ignore = agent->take_metrics();
    agent->act(seen, action);
    agent->observe({seen, action, Floats{1}, seen, Bytes{0}, Bytes{static_cast<std::uint8_t>(step % 5 == 0)}});
    agent->learn();
  }
  CHECK(agent->take_metrics().at("value") == Approx(10).epsilon(0.02));
}

TEST_CASE("at a time limit, PPO values the episode's own last observation") {
  const auto agent = make_agent({1, 2, 2}, small_recipe({.type = AgentType::ppo, .gamma = 0.5}));
  // The first copy is cut off on its way from 0 to 1. From 1, the second earns 1 and ends.
  std::array actions{0, 0};
  for (int step = 0; step < 2000; ++step) {
    if (step == 1900) std::ignore = agent->take_metrics();
    agent->act(Floats{0, 1}, actions);
    agent->observe({Floats{0, 1}, actions, Floats{0, 1}, Floats{1, 0}, Bytes{0, 1}, Bytes{1, 0}});
    agent->learn();
  }
  CHECK(agent->take_metrics().at("value") == Approx(0.75).margin(0.02));
}

TEST_CASE("with a normalizer, a cut episode ends on its own observation") {
  EnvDriver env = drive({}, 5, {NormalizeObservations{}});
  for (int step = 0; step < 5; ++step) env.step(std::array{0});
  REQUIRE(env.result().truncated[0] == 1);
  // It has seen 0 to 5, and the next episode begins with 100.
  CHECK(env.observations(env.result().next).as<float>()[0] == Approx(2.5 / std::sqrt(35.0 / 12)));
}

TEST_CASE("PPO stores the action that it drew, so the first ratio is 1") {
  const Spaces spaces{.observation_size = 1, .has_masks = true, .action = {{}, {3}}};
  const auto agent = make_agent(
      spaces, small_recipe({.type = AgentType::ppo, .rollout_steps = 32, .passes = 1, .initial_deviation = 3}));
  Floats action(2);
  const Bytes mask{1, 0, 1};
  for (int step = 0; step < 32; ++step) {
    const Floats seen{static_cast<float>(step)};
    agent->act(seen, action, mask);
    REQUIRE(std::abs(action[0]) <= 1);
    REQUIRE(action[1] != 1);
    agent->observe({seen, action, Floats{action[0]}, seen, Bytes{0}, Bytes{0}, mask, mask});
    agent->learn();
  }
  REQUIRE(agent->updates() == 1);
  CHECK(agent->take_metrics().at("kl") == 0);
  const NamedArrays state = state_of(managed(*agent));
  CHECK(std::ranges::max(state.at("memory.rows.actions").view().as<float>()) > 3);
  CHECK_THROWS_WITH(agent->observe({Floats{0}, Floats{0, 1}, Floats{0}, Floats{0}, Bytes{0}, Bytes{0}, mask, mask}),
                    says("is masked"));
}

TEST_CASE("PPO's weights stay finite on a rollout of 65 in batches of 64, with equal advantages") {
  AgentRecipe recipe = small_recipe({.type = AgentType::ppo, .rollout_steps = 65});
  recipe.batch_size = 64;
  const auto agent = make_agent(boxes({{}}), recipe);
  const float reward = GENERATE(0.0F, 7.0F);
  CHECK(play_bandit(*agent, 1, 650, [&](const Floats&) { return reward; }).at("value") == Approx(reward).margin(0.01));
  CHECK_NOTHROW(agent->weights());
}

TEST_CASE("a KL target ends a round of learning early") {
  const auto updates = [](std::optional<double> target) {
    const auto agent = make_agent(boxes({{}}), small_recipe({.type = AgentType::ppo, .target_kl = target}));
    play_bandit(*agent, 1, 64, [](const Floats& action) { return action[0]; });
    return agent->updates();
  };
  CHECK(updates({}) == 20);
  CHECK(updates(1e-6) == 1);
}

TEST_CASE("each agent finds an optimum that is off centre, and stays within bounds") {
  const AgentType type = GENERATE(AgentType::ppo, AgentType::sac, AgentType::td3);
  const std::vector<ActionElement> box{{0, 0, 1}, {0, -5, -2}, {0, 10, 30}};
  const Floats optimum{0.8F, -4, 14};
  AgentRecipe recipe = small_recipe({.type = type});
  recipe.optimizer.learning_rate = 0.003;
  const auto agent = make_agent(boxes(box), recipe);
  bool is_within = true;
  const auto reward = [&](const Floats& action) {
    float sum = 0;
    for (std::size_t i = 0; i < 3; ++i) {
      is_within &= action[i] >= box[i].low && action[i] <= box[i].high;
      sum -= std::abs(action[i] - optimum[i]) / (box[i].high - box[i].low);
    }
    return sum;
  };
  play_bandit(*agent, 3, 8000, reward);
  Floats best(3);
  agent->act_greedily(Floats{0}, best);
  CHECK(reward(best) > -0.15);  // The centre has -0.77.
  CHECK(is_within);
}

TEST_CASE("the size of the bounds changes nothing") {
  const AgentType type = GENERATE(AgentType::ppo, AgentType::sac, AgentType::td3);
  const auto trained = [&](float bound) {
    const auto agent = make_agent(boxes({{0, -bound, bound}}), small_recipe({.type = type}));
    play_bandit(*agent, 1, 200, [&](const Floats& action) { return -std::abs(action[0] / bound - 0.5F); });
    REQUIRE(agent->updates() > 0);
    return agent->weights();
  };
  CHECK(trained(1) == trained(128));
}

TEST_CASE("SAC adds no entropy after an episode's end, and sums it over the elements") {
  AgentOptions options{.type = AgentType::sac, .temperature = 10};
  if (GENERATE(false, true)) options.distribution = QuantileRegression{5};
  const auto agent = make_agent(boxes({{}, {}, {}}), small_recipe(options));
  const Metrics metrics = play_bandit(*agent, 3, 1500, [](const Floats&) { return 2.0F; });
  CHECK(metrics.at("q_value") == Approx(2).margin(0.05));
  CHECK(metrics.at("entropy") == Approx(3 * std::log(2)).margin(0.1));
}

TEST_CASE("SAC's temperature brings its entropy to the target") {
  const auto agent = make_agent(boxes({{}}), small_recipe({.type = AgentType::sac, .target_entropy = -0.5}));
  CHECK(play_bandit(*agent, 1, 3000, [](const Floats& action) { return -action[0] * action[0]; }).at("entropy") ==
        Approx(-0.5).margin(0.15));
}

TEST_CASE("TD3's actor, its optimizer and the targets change only at every second update") {
  const auto agent = make_agent(boxes({{}}), small_recipe({.type = AgentType::td3}));
  const auto reward = [](const Floats& action) { return action[0]; };
  play_bandit(*agent, 1, 60, reward);
  for (int update = 11; update < 15; ++update) {
    const NamedArrays before = state_of(managed(*agent));
    play_bandit(*agent, 1, 1, reward);
    REQUIRE(agent->updates() == update);
    const NamedArrays after = state_of(managed(*agent));
    for (const char* part : {"actor.", "target_"}) {
      CHECK((arrays_under(before, part) == arrays_under(after, part)) == (update % 2 == 1));
    }
    CHECK(arrays_under(before, "critic_") != arrays_under(after, "critic_"));
  }
}

TEST_CASE("an actor and its critics take all their weights or none") {
  AgentRecipe recipe = small_recipe({.type = GENERATE(AgentType::ppo, AgentType::sac, AgentType::td3)});
  const auto one = make_agent(boxes({{}}), recipe);
  play_bandit(*one, 1, 100, [](const Floats& action) { return action[0]; });
  recipe.seed = 1;
  const auto other = make_agent(boxes({{}}), recipe);
  const NamedArrays before = other->weights();
  NamedArrays fewer = one->weights();
  fewer.erase(fewer.begin());
  CHECK_THROWS_AS(other->set_weights(fewer), InputError);
  CHECK(other->weights() == before);
  other->set_weights(one->weights());
  CHECK(other->weights() == one->weights());
}

TEST_CASE("what an algorithm cannot do is refused by name") {
  CHECK_THROWS_WITH(make_agent({1, 2}, {.agent = {.type = AgentType::sac}}), says("use ppo"));
  CHECK_THROWS_WITH(make_agent(boxes({{}}), {}), says("fixed list of actions"));
  CHECK_THROWS_WITH(make_agent(boxes({{0, -INFINITY, 1}}), {.agent = {.type = AgentType::ppo}}), says("finite bounds"));
  CHECK_THROWS_WITH(make_agent({1, 2}, {.agent = {.type = AgentType::ppo}, .exploration = EpsilonGreedy{}}),
                    says("exploration.type"));
  CHECK_THROWS_WITH(make_agent({1, 2}, {.exploration = GaussianActionNoise{}}), says("exploration.type"));
}
