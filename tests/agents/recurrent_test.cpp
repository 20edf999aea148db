// Nets that carry state, and PPO with them.
#include "support/backends.hpp"
#include "support/catch.hpp"
#include "support/tables.hpp"

#include "nets/backends.hpp"

using namespace knurl;
using namespace knurl::test;

namespace {

const std::vector<Layer> two_recurrent{Gru{7}, Dense{5, Activation::tanh}, Lstm{17, 2}};

std::vector<float> normals(Random& random, std::size_t count) {
  std::vector<float> numbers(count);
  random.fill_normal(numbers);
  return numbers;
}

}  // namespace

TEST_CASE("stepping a recurrent net one row at a time equals its whole sequences") {
  constexpr std::size_t copies = 3;
  constexpr std::size_t steps = 9;
  const NetPlan plan = plan_net({two_recurrent}, {{2}}, 1, {}, {.carries_state = true});
  const std::size_t width = plan.state_size();
  REQUIRE(width == 7 + 2 * 2 * 17);
  const auto net =
      make_estimator(GENERATE(from_range(backends())), fitting(plan, MeanSquaredError{}, {}, copies * steps));
  Random random(0, "data");
  net->set_weights(initial_weights(plan, random));
  const std::vector<float> inputs = normals(random, copies * steps * 2);
  std::vector<float> given = normals(random, copies * steps * width);
  Bytes starts(copies * steps);
  starts[4] = starts[7] = starts[20] = 1;

  std::vector<float> stepped(copies * steps);
  std::vector<float> states(copies * width);
  for (std::size_t row = 0; row < stepped.size(); ++row) {
    const std::span own = std::span(states).subspan(row % copies * width, width);
    if (row < copies || starts[row] != 0) std::copy_n(&given[row * width], width, own.begin());
    net->predict(std::span(inputs).subspan(2 * row, 2), {&stepped[row], 1}, nullptr, own);
  }
  const Matrix whole = net->forward(inputs, {steps, starts, given}).outputs;
  for (std::size_t row = 0; row < stepped.size(); ++row) CHECK(*whole.row(row) == Approx(stepped[row]).margin(1e-6));
  CHECK_THROWS_WITH(net->predict(inputs, stepped), says("carries a state"));
}

TEST_CASE("recurrent PPO's first ratio is 1, with episodes that end in the rollout and a state from before it") {
  AgentRecipe recipe{
      .agent = {.type = AgentType::ppo, .rollout_steps = 10, .passes = 1, .shared = GENERATE(false, true)},
      .net = {two_recurrent},
      .optimizer = {.learning_rate = 0.05},
      .batch_size = 30};
  recipe.agent.sequence_steps = GENERATE(5, 10);
  recipe.run.backend = GENERATE(from_range(backends()));
  const auto agent = make_agent({.observation_size = 2, .copies = 3, .action = {{}, {3}}}, recipe);
  Random random(0, "data");
  std::vector<float> actions(6);
  for (int step = 1; step <= 80; ++step) {
    const std::vector<float> seen = normals(random, 6);
    agent->act(seen, actions);
    const auto every = [&](int period) { return static_cast<std::uint8_t>(step % period == 0); };
    agent->observe({seen, actions, normals(random, 3), seen, Bytes{every(3), 0, 0}, Bytes{0, every(7), 0}});
    agent->learn();
    if (step % 10 == 0) CHECK(agent->take_metrics().at("kl") == Approx(0).margin(2e-7));
  }
  CHECK(agent->updates() == 8);
}

TEST_CASE("in training, an episode's actions do not depend on the episode before it") {
  const auto last_action = [](float earlier, std::uint8_t ends) {
    const auto agent =
        make_agent({.observation_size = 1, .action = {{}}},
                   {.agent = {.type = AgentType::ppo, .initial_deviation = 0.01}, .net = {two_recurrent}});
    std::array action{0.0F};
    agent->act(std::array{earlier}, action);
    agent->observe({std::array{earlier}, action, std::array{0.0F}, std::array{1.0F}, Bytes{0}, Bytes{ends}});
    agent->act(std::array{1.0F}, action);
    CHECK_THROWS_WITH(agent->act_greedily(std::array{1.0F}, action), says("carries a state"));
    return action[0];
  };
  CHECK(last_action(5, 1) == last_action(-5, 1));
  CHECK(last_action(5, 0) != last_action(-5, 0));
}
