#include "agents/policy_head.hpp"

#include <cmath>

#include "agents/ppo.hpp"
#include "agents/squashed_gaussian.hpp"
#include "agents/td3.hpp"
#include "support/catch.hpp"

using namespace knurl;

namespace {

/// By central differences.
double slope_by(float& number, const auto& function, float step = 0.01F) {
  const float middle = number;
  number = middle + step;
  const double above = function();
  number = middle - step;
  const double below = function();
  number = middle;
  return (above - below) / (2 * step);
}

}  // namespace

TEST_CASE("a policy's gradient equals finite differences, with masks and mixed elements") {
  Random random(GENERATE(range(0, 10)), "numbers");
  PolicyHead head({{3}, {}, {4}, {0, 2, 9}}, PolicyKind::gaussian);
  const std::array<std::uint8_t, 7> mask{1, 1, 1, 1, 0, 1, 1};
  std::vector<float> outputs(head.outputs());
  std::vector<float> log_deviations{-0.3F, 0.4F};
  std::vector<float> normals(2);
  std::vector<float> action(4);
  random.fill_normal(outputs);
  random.fill_normal(normals);
  const auto loss = [&] {
    head.set_log_deviations(log_deviations);
    head.read(outputs.data(), mask.data());
    return 0.7 * head.log_probability(action.data()) - 0.3 * head.entropy();
  };
  loss();
  head.sample(normals, random, action);
  std::vector<float> gradient(outputs.size());
  std::vector<float> deviation_gradient(2);
  head.backward(action.data(), {0.7F, -0.3F}, gradient.data(), deviation_gradient);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    CHECK(gradient[i] == Approx(slope_by(outputs[i], loss)).margin(2e-3));
  }
  for (std::size_t i = 0; i < 2; ++i) {
    CHECK(deviation_gradient[i] == Approx(slope_by(log_deviations[i], loss)).margin(2e-3));
  }
}

TEST_CASE("choices are drawn as often as their probabilities say, and a masked one never") {
  PolicyHead head({{4}}, PolicyKind::gaussian);
  const std::array outputs{std::log(1.0F), 50.0F, std::log(3.0F), 60.0F};
  head.read(outputs.data(), std::array<std::uint8_t, 4>{1, 0, 1, 0}.data());
  Random random(0, "draws");
  std::array<int, 4> counts{};
  for (std::array<float, 1> action{}; counts[0] + counts[1] + counts[2] + counts[3] < 10'000;
       ++counts.at(static_cast<std::size_t>(action[0]))) {
    head.sample({}, random, action);
  }
  CHECK(counts[1] + counts[3] == 0);
  CHECK(counts[2] == Approx(7500).margin(200));
}

TEST_CASE("the clipped objective's slope equals finite differences") {
  float log_ratio = GENERATE(-0.5F, -0.1F, 0.1F, 0.5F);
  const float advantage = GENERATE(-2.0F, 2.0F);
  const auto loss = [&] { return clipped_surrogate(std::exp(log_ratio), advantage, 0.2F); };
  CHECK(loss().slope == Approx(slope_by(log_ratio, [&] { return loss().value; })).margin(1e-3));
  CHECK((loss().slope == 0) == (log_ratio * advantage > 0.5));
}

TEST_CASE("a squashed Gaussian's gradient is finite, and equals finite differences, far out too") {
  float mean = GENERATE(-20.0F, -1.0F, 0.0F, 0.3F, 20.0F);
  float log_deviation = GENERATE(-25.0F, -1.0F, 0.5F, 3.0F);
  const float normal = GENERATE(-0.4F, 0.1F);
  const auto loss = [&] {
    const SquashedGaussian draw(mean, log_deviation, normal);
    return 1.5 * draw.action + 0.5 * draw.log_probability;
  };
  const auto gradient = SquashedGaussian(mean, log_deviation, normal).backward(1.5F, 0.5F);
  CHECK(gradient.mean == Approx(slope_by(mean, loss)).margin(2e-3));
  CHECK(gradient.log_deviation == Approx(slope_by(log_deviation, loss)).margin(2e-3));
}

TEST_CASE("a squashed Gaussian's density integrates to 1") {
  const float mean = GENERATE(-20.0F, 0.3F, 20.0F);
  const double deviation = std::exp(-0.5);
  constexpr double step = 0.01;
  double sum = 0;
  for (int i = -800; i < 800; ++i) {
    const double width = step * deviation / std::pow(std::cosh(mean + deviation * i * step), 2);
    sum += std::exp(double{SquashedGaussian(mean, -0.5F, static_cast<float>(i * step)).log_probability}) * width;
  }
  CHECK(sum == Approx(1).epsilon(1e-4));
}

TEST_CASE("TD3's target noise has its size, is clipped, and leaves the action in bounds") {
  const AgentOptions options{.type = AgentType::td3};
  CHECK(smoothed_action(0, 1, options) == Approx(0.2));
  CHECK(smoothed_action(0, -9, options) == Approx(-0.5));
  CHECK(smoothed_action(3, 2, options) == 1);
}

TEST_CASE("noise has a deviation of 1 and its correlation, for each copy, within an episode") {
  const auto [options, correlation] = GENERATE(table<ExplorationOptions, double>(
      {{GaussianActionNoise{}, 0}, {SampleActions{0.9}, 0.9}, {OrnsteinUhlenbeckNoise{.theta = 0.25}, 0.75}}));
  const bool ends = GENERATE(false, true);
  ActionNoise noise(options, Random(0, "noise"), 2, 3);
  constexpr int steps = 50'000;
  double squares = 0;
  double products = 0;
  double last = 0;
  for (int step = 0; step < steps; ++step) {
    std::ignore = noise.draw(0);
    const double value = noise.draw(1)[2];
    squares += value * value / steps;
    products += value * std::exchange(last, value) / steps;
    noise.end_episode(ends ? 1 : 0);
  }
  CHECK(squares == Approx(1).margin(0.07));
  CHECK(products / squares == Approx(ends ? 0 : correlation).margin(0.02));
}
