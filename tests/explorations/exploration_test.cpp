#include "explorations/exploration.hpp"

#include <cmath>

#include "support/catch.hpp"

using namespace knurl;

namespace {

std::vector<double> shares(const ExplorationOptions& options, const std::vector<float>& values,
                           const std::vector<std::uint8_t>& mask = {}, std::int64_t step = 0) {
  constexpr int draws = 40'000;
  const auto exploration = make_exploration(options, Random(0, "exploration"));
  std::vector<double> counts(values.size());
  for (int draw = 0; draw < draws; ++draw) {
    ++counts.at(exploration->choose({values, mask.empty() ? nullptr : mask.data()}, step));
  }
  for (double& count : counts) count /= draws;
  return counts;
}

void check_near(const std::vector<double>& found, const std::vector<double>& expected) {
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK(found.at(i) == Approx(expected[i]).margin(0.01));
}

}  // namespace

TEST_CASE("greedy takes the first of the best") { CHECK(shares(Greedy{}, {1, 3, 3}) == std::vector{0.0, 1.0, 0.0}); }

TEST_CASE("epsilon-greedy follows its schedule") {
  const EpsilonGreedy rule{LinearDecay{1, 0, 100}};
  check_near(shares(rule, {0, 1, 0, 0}, {}, 60), {0.1, 0.7, 0.1, 0.1});
  CHECK(shares(rule, {0, 1, 0, 0}, {}, 100)[1] == 1);
}

TEST_CASE("Boltzmann draws by the softmax, however large the values") {
  const float offset = GENERATE(0.0F, 1e4F, -1e4F);
  check_near(shares(Boltzmann{2.0}, {offset, offset + 2 * std::log(3.0F)}), {0.25, 0.75});
  CHECK(shares(Boltzmann{GENERATE(0.0, 1e-300)}, {offset, offset + 1})[1] == 1);
}

TEST_CASE("a masked action is never chosen, though its value is the highest") {
  const auto options = GENERATE(as<ExplorationOptions>(), Greedy{}, EpsilonGreedy{0.5}, Boltzmann{100.0});
  const std::vector<double> found = shares(options, {1e9, 1, 2, 1e9}, {0, 1, 1, 0});
  CHECK(found[0] + found[3] == 0);
}

TEST_CASE("random actions are even among the legal ones") {
  check_near(shares(EpsilonGreedy{1.0}, {9, 1, 2, 3}, {0, 1, 0, 1}), {0, 0.5, 0, 0.5});
}

TEST_CASE("ez-greedy holds a random action for n steps, with a chance in proportion to 1 / n^2") {
  const auto exploration = make_exploration(EzGreedy{LinearDecay{1, 0, 1}, 2, 3}, Random(0, "exploration"), 2);
  std::vector<float> values(100);
  values[0] = 1;
  std::vector<double> lengths(3);
  for (int hold = 0; hold < 4000; ++hold) {
    const std::size_t action = exploration->choose({values}, 0, 1);
    if (action == 0) exploration->end_episode(1);
    if (action == 0) continue;
    REQUIRE(exploration->choose({values}, 1, 0) == 0);
    std::size_t more = 0;
    while (exploration->choose({values}, 1, 1) == action) ++more;
    lengths.at(more) += 1 / 4000.0;
  }
  const std::vector expected{36 / 49.0, 9 / 49.0, 4 / 49.0};
  for (std::size_t i = 0; i < 3; ++i) CHECK(lengths[i] == Approx(expected[i]).margin(0.02));
}

TEST_CASE("a hold ends with its episode, or when its action is masked") {
  const auto exploration = make_exploration(EzGreedy{LinearDecay{1, 0, 1}, 0, 1'000'000}, Random(0, "exploration"));
  const std::vector<float> values{1, 0};
  const std::vector<std::uint8_t> masks{0, 1, 0};
  REQUIRE(exploration->choose({values, &masks[0]}, 0) == 1);
  CHECK(exploration->choose({values}, 1) == 1);
  if (GENERATE(true, false)) {
    exploration->end_episode(0);
  } else {
    CHECK(exploration->choose({values, &masks[1]}, 1) == 0);
  }
  CHECK(exploration->choose({values}, 1) == 0);
}
