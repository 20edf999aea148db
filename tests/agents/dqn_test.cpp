#include <algorithm>
#include <cmath>
#include <set>

#include "agents/play.hpp"
#include "support/backends.hpp"
#include "support/catch.hpp"
#include "support/scripted_env.hpp"
#include "support/tables.hpp"

using namespace knurl;
using namespace knurl::test;

namespace {

std::vector<float> target_table(Agent& agent) {
  return floats(state_of(managed(agent)).at("target.weights.head.bias").view());
}

/// Action 0 earns 1. Returns its value after learning from that.
float learn_once(Agent& agent, const Bytes& next_mask = {}, std::uint8_t terminated = 0) {
  const std::vector zero{0.0F};
  agent.observe({zero, std::vector{0}, std::vector{1.0F}, zero, Bytes{terminated}, Bytes{1}, next_mask});
  agent.learn();
  return agent.weights().at("head.bias").view().as<float>()[0];
}

void train_for(Agent& agent, EnvDriver& env, std::int64_t steps) {
  std::vector<std::int32_t> actions(env.copies());
  while (agent.steps() < steps) train_one_step(agent, env, actions);
}

}  // namespace

TEST_CASE("DQN takes the target net's best, and Double DQN its value for the online net's best") {
  const AgentType type = GENERATE(AgentType::dqn, AgentType::ddqn);
  AgentRecipe recipe = table_recipe({.type = type, .gamma = 0.5});
  recipe.run.backend = GENERATE(from_range(backends()));
  const auto agent = make_agent({1, 3}, recipe);
  set_table(*agent, {0, 10, 20});
  set_online_table(*agent, {0, 7, 3});
  CHECK(learn_once(*agent) == Approx(type == AgentType::dqn ? 11 : 6));
}

TEST_CASE("a masked action is not in the target's maximum, nor chosen") {
  const auto agent = make_agent({.observation_size = 1, .action_count = 3, .has_masks = true},
                                table_recipe({.type = GENERATE(AgentType::dqn, AgentType::ddqn), .gamma = 0.5}));
  set_table(*agent, {0, 10, 1000});
  CHECK(learn_once(*agent, {1, 1, 0}) == Approx(6));
  std::vector<std::int32_t> action(1);
  agent->act_greedily(std::vector{0.0F}, action, Bytes{1, 1, 0});
  CHECK(action[0] == 1);
}

TEST_CASE("terminated and truncated together, the target is the reward alone") {
  const auto agent = make_agent({1, 2}, table_recipe({}));
  set_table(*agent, {0, 50});
  CHECK(learn_once(*agent, {}, 1) == Approx(1));
}

TEST_CASE("the target net waits for its sync, or blends after each update") {
  const auto synced = make_agent({1, 2}, table_recipe({.gamma = 0, .target_sync_steps = 3}));
  set_table(*synced, {0, 0});
  for (const float expected : {0.0F, 0.0F, 1.0F}) {
    learn_once(*synced);
    CHECK(target_table(*synced)[0] == Approx(expected));
  }

  const auto blended = make_agent({1, 2}, table_recipe({.gamma = 0, .target_sync_steps = 1, .target_blend = 0.25}));
  set_table(*blended, {0, 0});
  for (const float expected : {0.25F, 0.4375F}) {
    learn_once(*blended);
    CHECK(target_table(*blended)[0] == Approx(expected));
  }
}

TEST_CASE("a time limit does not zero the bootstrap") {
  AgentRecipe recipe = table_recipe({.gamma = 0.9, .n_step = GENERATE(1, 3), .target_sync_steps = 10});
  recipe.optimizer.learning_rate = 0.1;
  EnvDriver env = drive({.one_state = true}, 5);
  const auto agent = make_agent(spaces_of(env), recipe);
  train_for(*agent, env, 3000);
  std::vector<float> values(2);
  agent->predict(std::vector{1.0F}, values);
  for (const float value : values) CHECK(value == Approx(10).margin(0.01));
}

TEST_CASE("syncs, updates and schedules count steps, however many copies there are") {
  const std::size_t copies = GENERATE(1, 3, 8);
  AgentRecipe recipe{.agent = {.learn_every_steps = 10, .updates_per_learn = 2, .target_sync_steps = 501},
                     .exploration = EpsilonGreedy{LinearDecay{1, 0, 4800}},
                     .net = {.layers = {}},
                     .optimizer = {.learning_rate = LinearDecay{0.01, 0, 2400}}};
  EnvDriver env = drive({.lengths = std::vector<int>(copies), .one_state = true});
  const auto agent = make_agent(spaces_of(env), recipe);

  train_for(*agent, env, 1200);
  CHECK(agent->take_metrics().at("epsilon") == Approx(0.75));
  CHECK(agent->take_metrics().at("learning_rate") == Approx(0.005));
  train_for(*agent, env, 50'100);
  CHECK(agent->take_metrics().at("target_syncs") == 100);
  CHECK(agent->updates() == 2 * (50'100 - 1000) / 10);
}

TEST_CASE("learning all at once gives what learning at every step gives") {
  const auto weights_after = [](int steps_between_calls) {
    AgentRecipe recipe = table_recipe({.gamma = 0.9, .target_sync_steps = 7});
    recipe.optimizer.learning_rate = LinearDecay{0.1, 0.01, 200};
    const auto agent = make_agent({1, 1}, recipe);
    const std::vector zero{0.0F};
    for (int step = 1; step <= 200; ++step) {
      agent->observe({zero, std::vector{0}, std::vector{1.0F}, zero, Bytes{0}, Bytes{0}});
      if (step % steps_between_calls == 0) agent->learn();
    }
    return agent->weights();
  };
  CHECK(weights_after(200) == weights_after(1));
}

TEST_CASE("each copy tosses its own coin") {
  const auto agent = make_agent({1, 100, 1000}, {.exploration = EpsilonGreedy{0.5}, .net = {.layers = {}}});
  set_table(*agent, std::vector<float>(100));
  std::vector<std::int32_t> actions(1000);
  agent->act(std::vector<float>(1000), actions);
  CHECK(std::ranges::count(actions, 0) == Approx(505).margin(60));
  CHECK(std::set(actions.begin(), actions.end()).size() > 90);
}

TEST_CASE("evaluation takes an equal share of episodes from each copy, in raw reward") {
  EnvDriver env = drive({.lengths = {1, 100}, .reward = 5}, 0, {ClipRewards{}});
  Policy policy(env.spec(), {ClipRewards{}}, with_defaults(AgentRecipe()));
  policy.set_weights(make_agent(spaces_of(env), {})->weights());
  const Metrics metrics = score(stepper_of(chooser_of(policy, env), env), env, {10, Random(0, "evaluation")}, [] {
                            return false;
                          }).value_or(Metrics());
  CHECK(metrics.at("mean_return") == 252.5);
  CHECK(metrics.at("std_return") == 247.5);
  CHECK(metrics.at("episodes") == 10);
}

TEST_CASE("an agent refuses bad arguments, and records nothing") {
  const auto agent = make_agent({1, 2}, {});
  const std::vector one{1.0F};
  const std::vector nan{NAN};
  const std::vector action{0};
  const Bytes no{0};
  CHECK_THROWS_WITH(agent->observe({one, action, nan, one, no, no}), "a reward is nan");
  CHECK_THROWS_WITH(agent->observe({one, action, one, nan, no, no}), "an observation is nan");
  CHECK_THROWS_WITH(agent->observe({one, std::vector{2}, one, one, no, no}), "an action is 2; expected 0 to 1");
  CHECK_THROWS_WITH(agent->observe({one, action, one, one, no}), "truncated has 0 elements; expected 1");
  CHECK_THROWS_WITH(agent->observe({std::vector{1.0}, action, one, one, no, no}), says("float64; expected float32"));
  CHECK(agent->steps() == 0);
}

TEST_CASE("a recipe is checked as a config is") {
  CHECK_THROWS_WITH(make_agent({1, 2}, {.agent = {.gamma = 2}}), "agent.gamma: found 2; expected a number from 0 to 1");
  const Spaces frames{.observation_size = 7056, .action_count = 4, .observation_type = DType::uint8};
  CHECK_THROWS_WITH(make_agent(frames, {.memory = UniformMemory{10'000'000'000}}), says("memory.capacity"));
  CHECK_THROWS_AS(make_agent({}, {}), InputError);
}
