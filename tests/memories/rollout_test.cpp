#include "memories/rollout.hpp"

#include "agents/on_policy.hpp"
#include "support/catch.hpp"
#include "support/tables.hpp"

using namespace knurl;
using namespace knurl::test;

TEST_CASE("Q(lambda) mixes each next value with the return after it, within one episode of one copy") {
  using Floats = std::vector<float>;
  const Spaces spaces{1, 100, 2};
  Rollout rollout(spaces, {.steps = 3, .gamma = 0.5}, Random(0, "order"));
  const Floats zeros(2);
  // Copy 1 is cut off at its first step, and terminates at its second.
  rollout.add({zeros, std::vector{0, 1}, Floats{1, 1}, zeros, Bytes{0, 0}, Bytes{0, 1}});
  rollout.add({zeros, std::vector{2, 3}, Floats{2, 2}, zeros, Bytes{0, 1}, Bytes{0, 0}});
  CHECK_FALSE(rollout.is_full());
  rollout.add({zeros, std::vector{4, 5}, Floats{4, 4}, zeros, Bytes{0, 0}, Bytes{0, 0}});
  REQUIRE(rollout.is_full());
  Floats returns(6);
  lambda_returns(rollout, Floats{8, 80, 16, 160, 32, 320}, 0.25, returns);
  rollout.finish();
  CHECK_FALSE(rollout.is_full());

  const float last = 4 + 0.5 * 32;
  const float middle = 2 + 0.5F * (0.25F * last + 0.75F * 16);
  const Floats expected{1 + 0.5F * (0.25F * middle + 0.75F * 8), 1 + 0.5 * 80, middle, 2, last, 4 + 0.5 * 320};
  for (int pass = 0; pass < 2; ++pass) {
    Columns batch(spaces, 6);
    rollout.sample(batch);
    Floats found(6);
    for (std::size_t i = 0; i < 6; ++i) found[batch.get(i).choice()] = returns[rollout.drawn()[i]];
    CHECK(found == expected);
  }
}

TEST_CASE("GAE equals a direct sum, wherever an episode ends, and the next episode has no part in it") {
  constexpr std::size_t steps = 6;
  constexpr double gamma = 0.9;
  constexpr double lambda = 0.8;
  const std::size_t last = GENERATE(range<std::size_t>(0, 6));
  const bool terminates = GENERATE(true, false);
  Random random(static_cast<std::int64_t>(last), "numbers");
  std::vector<float> rewards(steps);
  std::vector<float> values(steps);
  std::vector<float> next_values(steps);
  for (auto* numbers : {&rewards, &values, &next_values}) random.fill_normal(*numbers);
  Rollout rollout({1, 2, 1}, {steps, gamma}, random);
  for (std::size_t t = 0; t < steps; ++t) {
    if (t > last) rewards[t] = 1e6;
    if (t != last && t + 1 < steps) next_values[t] = values[t + 1];
    const auto flag = [&](bool is_set) { return Bytes{static_cast<std::uint8_t>(is_set && t == last)}; };
    rollout.add({std::array{0.0F}, std::array{0}, std::array{rewards[t]}, std::array{0.0F}, flag(terminates),
                 flag(!terminates)});
  }
  std::vector<float> returns(steps);
  lambda_returns(rollout, next_values, lambda, returns);
  for (std::size_t first = 0; first <= last; ++first) {
    double sum = 0;
    for (std::size_t t = last + 1; t-- > first;) {
      sum = gamma * lambda * sum + rewards[t] + (terminates && t == last ? 0 : gamma * next_values[t]) - values[t];
    }
    CHECK(returns[first] - values[first] == Approx(sum).margin(1e-5));
  }
}

TEST_CASE("where copies do not step together, returns and sequences still follow each copy's own steps") {
  using Floats = std::vector<float>;
  const Spaces spaces{1, 100, 2};
  Rollout rollout(spaces, {.steps = 3, .gamma = 1, .sequence_steps = 6}, Random(0, "order"));
  int number = 0;
  // The first is written over.
  for (const std::uint32_t copy : {0, 1, 1, 0, 1, 0, 1}) {
    rollout.add({Floats{0}, std::array{number}, Floats{static_cast<float>(1 << number)}, Floats{0}, Bytes{0}, Bytes{0}},
                {&copy, 1});
    ++number;
  }
  REQUIRE(rollout.is_full());
  Floats returns(6);
  lambda_returns(rollout, Floats(6), 1, returns);
  rollout.finish();
  Columns batch(spaces, 6);
  rollout.sample(batch);
  Floats found;
  for (const std::size_t row : rollout.drawn()) found.push_back(returns[row]);
  CHECK(found == Floats{8 + 32, 32, 2 + 4 + 16 + 64, 4 + 16 + 64, 16 + 64, 64});
  CHECK(std::ranges::equal(rollout.starts(), Bytes{1, 0, 1, 0, 0, 0}));
}
