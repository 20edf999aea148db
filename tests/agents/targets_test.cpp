// Each variant's target and loss, against values worked out by hand.
#include <cmath>

#include "agents/value_head.hpp"
#include "support/backends.hpp"
#include "support/catch.hpp"
#include "support/scripted_env.hpp"
#include "support/tables.hpp"

using namespace knurl;
using namespace knurl::test;

namespace {

using Floats = std::vector<float>;

void check_near(const Floats& found, const Floats& expected) {
  REQUIRE(found.size() == expected.size());
  for (std::size_t i = 0; i < found.size(); ++i) CHECK(found[i] == Approx(expected[i]).margin(1e-5));
}

std::unique_ptr<Agent> table_agent(const AgentOptions& options, std::size_t actions, const Floats& table,
                                   Backend backend, bool has_masks = false) {
  AgentRecipe recipe = table_recipe(options);
  recipe.run.backend = backend;
  auto agent = make_agent({.observation_size = 1, .action_count = actions, .has_masks = has_masks}, recipe);
  set_table(*agent, table);
  return agent;
}

/// Action 0 earns 1. Returns the gradient of the table.
Floats learn(Agent& agent, std::uint8_t terminated = 0, const Bytes& next_mask = {}, const Bytes& mask = {}) {
  const Floats zero{0};
  agent.observe({zero, std::vector{0}, Floats{1}, zero, Bytes{terminated}, Bytes{0}, next_mask, mask});
  agent.learn();
  return floats(managed(agent).gradients().at("head.bias").view());
}

Floats values_of(Agent& agent, std::size_t actions) {
  Floats values(actions);
  agent.predict(Floats{0}, values);
  return values;
}

Floats projected(float reward, float discount) {
  Floats target(3);
  ValueHead({.distribution = C51{3, -2, 2}}, 1).add_return(target, 1, reward, discount, Floats{0.2F, 0.3F, 0.5F});
  return target;
}

}  // namespace

TEST_CASE("C51 shares each chance between two atoms, and loses none on an atom or past the ends") {
  check_near(projected(0, 1), {0.2F, 0.3F, 0.5F});
  check_near(projected(0.5, 0.5), {0.05F, 0.15F + 0.225F + 0.125F, 0.075F + 0.375F});
  check_near(projected(2, 0), {0, 0, 1});
  check_near(projected(1, 0), {0, 0.5, 0.5});
  check_near(projected(-100, 1), {1, 0, 0});
  check_near(projected(2, 1), {0, 0.2F, 0.8F});
}

TEST_CASE("C51 takes the distribution of the action with the best mean, by cross-entropy") {
  const Backend backend = GENERATE(from_range(backends()));
  const float half = std::log(2.0F);
  // Returns of 0, 2 and 4, with chances of 1/2, 1/4, 1/4 for action 0, and 1/4, 1/4, 1/2 for action 1.
  const auto agent = table_agent({.gamma = 0.5, .distribution = C51{3, 0, 4}}, 2, {half, 0, 0, 0, 0, half}, backend);
  check_near(values_of(*agent, 2), {1.5, 2.5});
  // They land on 1, 2 and 3, which gives 1/8, 5/8, 1/4.
  check_near(learn(*agent), {0.5 - 0.125, 0.25 - 0.625, 0, 0, 0, 0});
  CHECK(agent->take_metrics().at("loss") == Approx((0.125 + 0.875 * 2) * half));
}

TEST_CASE("QR weighs each pair's error by the quantile's level") {
  const Backend backend = GENERATE(from_range(backends()));
  const auto agent = table_agent({.gamma = 0.5, .distribution = QuantileRegression{2, 2}}, 2, {1, 3, -2, 8}, backend);
  check_near(values_of(*agent, 2), {2, 3});
  // The targets are 0 and 5. At level 1/4 the errors are 1 and -4, and at 3/4 they are 3 and -2.
  check_near(learn(*agent), {(0.75 * 1 - 0.25 * 2) / 4, (0.25 * 2 - 0.75 * 2) / 4, 0, 0});
  CHECK(agent->take_metrics().at("loss") == Approx((0.75 * 0.5 + 0.25 * 6 + 0.25 * 4 + 0.75 * 2) / 4));
}

TEST_CASE("with a distribution, Double DQN's online net chooses, among the legal actions") {
  const AgentOptions options{.type = AgentType::ddqn, .gamma = 1, .distribution = QuantileRegression{2, 100}};
  const auto agent = table_agent(options, 3, {0, 0, 4, 4, 9, 9}, Backend::fused, true);
  set_online_table(*agent, {0, 0, -1, -1, 50, 50});
  // Action 0 is chosen, so both targets are 1.
  check_near(learn(*agent, 0, {1, 1, 0}), {-0.25F / 100, -0.75F / 100, 0, 0, 0, 0});
}

TEST_CASE("a dueling head adds the state's value to each advantage, less their mean") {
  const auto agent = table_agent({.dueling = true}, 3, {1, 2, 6, 10}, GENERATE(from_range(backends())));
  check_near(values_of(*agent, 3), {8, 9, 13});
  const float slope = 2 * (8 - 1);
  check_near(learn(*agent, 1), {slope * 2 / 3, -slope / 3, -slope / 3, slope});
}

TEST_CASE("Munchausen adds the clipped logarithm of the policy, and takes a soft value, over legal actions") {
  const AgentOptions options{
      .gamma = 0.5, .munchausen = true, .munchausen_temperature = 2, .munchausen_clip = GENERATE(-100.0, -1.0)};
  const float odds = 2 * std::log(3.0F);
  const auto after = [&](std::uint8_t terminated, const Bytes& next_mask, const Bytes& mask) {
    const auto agent = table_agent(options, 3, {0, odds, 1000}, Backend::fused, true);
    learn(*agent, terminated, next_mask, mask);
    return values_of(*agent, 3)[0];
  };
  // Among the first two, action 0 has a chance of 1/4, and the soft value is 2 log 4.
  const double bonus = 0.9 * std::max(2 * std::log(0.25), options.munchausen_clip);
  CHECK(after(0, {1, 1, 0}, {1, 1, 0}) == Approx(1 + bonus + 0.5 * 2 * std::log(4.0)));
  CHECK(after(0, {0, 1, 0}, {1, 0, 0}) == Approx(1 + 0.5 * odds));
  CHECK(after(1, {0, 0, 0}, {1, 1, 0}) == Approx(1 + bonus));
  CHECK_THROWS_WITH(after(0, {1, 1, 0}, {}), says("masks"));
}

TEST_CASE("noise explores in training alone, and is learned") {
  AgentRecipe recipe = table_recipe({.noisy = true, .noisy_sigma = 2});
  recipe.run.backend = GENERATE(from_range(backends()));
  recipe.exploration = Greedy{};
  recipe.optimizer.learning_rate = 0.05;
  const auto agent = make_agent({4, 2}, recipe);
  check_near(floats(agent->weights().at("head.bias_sigma").view()), {1, 1});

  const Floats zeros(4);
  std::vector<std::int32_t> action(1);
  int ones = 0;
  for (int step = 0; step < 300; ++step) {
    agent->act(zeros, action);
    ones += step < 30 ? action[0] : 0;
    Floats values(2);
    agent->predict(zeros, values);
    REQUIRE(values == floats(agent->weights().at("head.bias").view()));
    agent->observe({zeros, action, Floats{0}, zeros, Bytes{1}, Bytes{0}});
    agent->learn();
  }
  CHECK((ones > 3 && ones < 27));
  // With nothing to be unsure of, noise only adds to the loss.
  for (const float sigma : floats(agent->weights().at("head.bias_sigma").view())) CHECK(std::abs(sigma) < 0.2);
}

TEST_CASE("options that cannot combine are named") {
  const auto refusal = [](const AgentRecipe& recipe) {
    return message_of<OptionError>([&] { return make_agent({1, 2}, recipe); });
  };
  CHECK_THAT(refusal({.agent = {.distribution = C51{51, 5, -5}}}),
             says("agent.distribution.v_min: found 5; expected less than v_max"));
  CHECK_THAT(refusal({.agent = {.type = AgentType::pqn, .distribution = C51{}}}),
             says("agent.distribution: cannot be combined with type pqn"));
  CHECK_THAT(refusal({.agent = {.type = AgentType::pqn, .n_step = 3}}), says("agent.n_step"));
  CHECK_THAT(refusal({.agent = {.type = AgentType::pqn}, .memory = PrioritizedMemory{}}),
             says("prioritized cannot be combined with agent.type pqn"));
  CHECK_THAT(refusal({.agent = {.dueling = true}, .net = {{Dense{3}}, Head::none}}),
             says("agent.dueling: cannot be combined with net.head"));
}
