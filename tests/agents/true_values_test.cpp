// Tiny problems whose true values and distributions are known.
#include <algorithm>
#include <array>
#include <cmath>

#include "agents/value_head.hpp"
#include "support/catch.hpp"
#include "support/scripted_env.hpp"
#include "support/tables.hpp"

using namespace knurl;
using namespace knurl::test;

namespace {

using Floats = std::vector<float>;

constexpr std::int64_t steps = 12'000;

/// Two states. In the first, action 0 earns 1 and ends, and action 1 leads on. In the second, both end: action 0 earns
/// 1, and action 1 earns 0 or, one time in four, 8. The agent acts at random.
std::unique_ptr<Agent> trained(AgentOptions options, const MemoryOptions& memory = {}) {
  options.gamma = 0.9;
  options.warmup_steps = 100;
  options.target_sync_steps = 50;
  auto agent = make_agent({2, 2}, {.agent = options,
                                   .memory = memory,
                                   .exploration = EpsilonGreedy{1.0},
                                   .net = {.layers = {}},
                                   .loss = MeanSquaredError{},
                                   .optimizer = {.learning_rate = LinearDecay{0.02, 0, steps}}});
  const std::array<Floats, 2> sights{{{1, 0}, {0, 1}}};
  std::vector<std::int32_t> action(1);
  for (std::size_t state = 0, gambles = 0; agent->steps() < steps;) {
    agent->act(sights[state], action);
    const bool ends = state == 1 || action[0] == 0;
    const float reward = action[0] == 0 ? 1 : state == 1 && ++gambles % 4 == 0 ? 8 : 0;
    agent->observe({sights[state], action, Floats{reward}, sights[1], Bytes{ends}, Bytes{0}});
    agent->learn();
    state = ends ? 0 : 1;
  }
  return agent;
}

void check_values(Agent& agent, const std::vector<double>& expected) {
  Floats values(4);
  agent.predict(Floats{1, 0, 0, 1}, values);
  for (std::size_t i = 0; i < values.size(); ++i) CHECK(values[i] == Approx(expected[i]).margin(0.12));
}

/// The gamble's.
Floats column_of(Agent& agent, const AgentOptions& options) {
  const ValueHead head(options, 2);
  Floats outputs = floats(agent.weights().at("head.bias").view());
  const Floats weights = floats(agent.weights().at("head.weight").view());
  for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] += weights[2 * i + 1];
  Floats values(2);
  head.read(outputs, values);
  return {outputs.end() - static_cast<std::ptrdiff_t>(head.width()), outputs.end()};
}

const std::vector<double> true_values{1, 1.8, 1, 2};

}  // namespace

TEST_CASE("every variant finds the true values") {
  const std::vector<AgentOptions> variants{{},
                                           {.type = AgentType::ddqn, .dueling = true},
                                           {.noisy = true},
                                           {.distribution = C51{9, 0, 8}},
                                           {.distribution = QuantileRegression{8, 0.01}},
                                           {.type = AgentType::rainbow, .n_step = 1, .distribution = C51{9, 0, 8}},
                                           {.type = AgentType::pqn, .lambda = 0, .rollout_steps = 16, .passes = 16}};
  const std::size_t index = GENERATE(range(0, 7));
  CAPTURE(index);
  check_values(*trained(variants[index]), true_values);
}

TEST_CASE("importance weights take away the bias of prioritised replay") {
  check_values(*trained({}, PrioritizedMemory{.alpha = 0.6, .beta = 1.0, .epsilon = 0.1}), true_values);
  Floats values(2);
  trained({}, PrioritizedMemory{.alpha = 1, .beta = 0.0})->predict(Floats{0, 1}, values);
  CHECK(values[1] > 2.5);
}

TEST_CASE("with a lambda of 1, PQN finds the values of how it acts") {
  check_values(*trained({.type = AgentType::pqn, .lambda = 1, .rollout_steps = 64, .passes = 16}),
               {1, 0.9 * 1.5, 1, 2});
}

TEST_CASE("with no bonus, Munchausen finds the soft values") {
  const double soft = std::log(std::exp(1) + std::exp(2));
  const ReturnDistribution distribution = GENERATE(ReturnDistribution(), ReturnDistribution(C51{21, 0, 10}));
  check_values(
      *trained({.distribution = distribution, .munchausen = true, .munchausen_alpha = 0, .munchausen_temperature = 1}),
      {1, 0.9 * soft, 1, 2});
}

TEST_CASE("C51 and QR find the distribution of a gamble") {
  const AgentOptions c51{.distribution = C51{9, 0, 8}};
  const Floats chances = column_of(*trained(c51), c51);
  CHECK(chances.front() == Approx(0.75).margin(0.02));
  CHECK(chances.back() == Approx(0.25).margin(0.02));

  const AgentOptions qr{.distribution = QuantileRegression{8, 0.01}};
  const Floats quantiles = column_of(*trained(qr), qr);
  for (std::size_t i = 0; i < quantiles.size(); ++i) CHECK(quantiles[i] == Approx(i < 6 ? 0 : 8).margin(0.1));
}
