#include <cmath>
#include <numeric>

#include "support/catch.hpp"
#include "support/scripted_env.hpp"

using namespace knurl;
using namespace knurl::test;

namespace {

using Bytes = std::vector<std::uint8_t>;
using Kind = Space::Kind;

/// What the agent sees of each row in turn, as one episode.
template <class Seen = float, class Row>
std::vector<Seen> seen(Space space, const std::vector<Wrapper>& list, const std::vector<Row>& rows) {
  Wrappers wrappers({.id = "Test", .observation = Layout(std::move(space))}, list);
  wrappers.open(1);
  std::vector<Seen> out(wrappers.observation().elements);
  REQUIRE(wrappers.observation().type == dtype_of<Seen>);
  for (const Row& row : rows) {
    wrappers.observe({0, &row == rows.data(), true}, reinterpret_cast<const std::uint8_t*>(row.data()),
                     {reinterpret_cast<std::uint8_t*>(out.data()), out.size() * sizeof(Seen)});
  }
  return out;
}

template <class Own>
std::vector<Own> all_actions(Space space, std::int64_t bins) {
  const EnvSpec spec{.id = "Test", .action = Layout(std::move(space))};
  const Wrappers wrappers(spec, {DiscretizeActions{bins}});
  std::vector<std::int32_t> choices(wrappers.actions().choices());
  std::iota(choices.begin(), choices.end(), 0);
  std::vector<Own> own(choices.size() * spec.action.bytes() / sizeof(Own));
  wrappers.actions().translate(choices, {reinterpret_cast<std::uint8_t*>(own.data()), own.size() * sizeof(Own)});
  return own;
}

Space keyed(std::string key, Space space) {
  space.key = std::move(key);
  return space;
}

}  // namespace

TEST_CASE("a discrete observation is one-hot at x - start") {
  CHECK(seen(Space::discrete(4, 10), {}, std::vector<std::vector<int>>{{12}}) == std::vector<float>{0, 0, 1, 0});
  const Layout layout(Space::discrete(4, 10));
  for (const std::int32_t outside : {9, 14}) {
    CHECK_THAT(layout.find_invalid(reinterpret_cast<const std::uint8_t*>(&outside)).value_or(""), says("has 10 to 13"));
  }
}

TEST_CASE("a dict is flattened in the order of its keys, however it is listed") {
  const Space a = keyed("a", Space::discrete(2));
  const Space b = keyed("b", Space::discrete(3));
  const std::vector<float> expected{0, 1, 0, 0, 1};
  CHECK(seen({.kind = Kind::dict, .parts = {a, b}}, {}, std::vector<std::vector<int>>{{1, 2}}) == expected);
  CHECK(seen({.kind = Kind::dict, .parts = {b, a}}, {}, std::vector<std::vector<int>>{{2, 1}}) == expected);
  CHECK(in_words({.kind = Kind::dict, .parts = {b, a}}) == R"(Dict("a": Discrete(2), "b": Discrete(3)))");
}

TEST_CASE("a stack has the oldest frame first, and never crosses an episode or a copy") {
  EnvDriver env = drive({.lengths = {2, 0}}, 0, {StackFrames{3}});
  CHECK(floats(env.observations(env.current())) == std::vector<float>(6, 0));
  for (int step = 0; step < 2; ++step) env.step(std::vector{0, 0});
  CHECK(floats(env.observations(env.result().next)) == std::vector<float>{0, 1, 2, 0, 1, 2});
  env.step(std::vector{0, 0});
  CHECK(floats(env.observations(env.previous())) == std::vector<float>{100, 100, 100, 0, 1, 2});
  CHECK(floats(env.observations(env.current())) == std::vector<float>{100, 100, 101, 1, 2, 3});
}

TEST_CASE("normalizing is exact where the mean is far from 0, and clips") {
  const std::vector<std::vector<float>> rows{{1e6F, 5}, {1e6F + 2, 5}, {1e6F + 4, 5}};
  const auto result = seen({.shape = {2}}, {NormalizeObservations{}}, rows);
  CHECK(result[0] == Approx(2 / std::sqrt(8.0 / 3)));
  CHECK(result[1] == 0);
  CHECK(seen({.shape = {2}}, {NormalizeObservations{0.5}}, rows)[0] == 0.5F);
}

TEST_CASE("grayscale weighs the channels, and keeps white white") {
  const std::vector<Bytes> picture{{255, 0, 0, 0, 255, 0, 0, 0, 255, 255, 255, 255}};
  const Space space{.type = DType::uint8, .shape = {2, 2, 3}};
  CHECK(seen<std::uint8_t>(space, {Grayscale{}}, picture) == Bytes{54, 182, 18, 255});
  CHECK(seen<std::uint8_t>(space, {Grayscale{}, Resize{1, 1}, StackFrames{2}}, picture) == Bytes{127, 127});
}

TEST_CASE("resizing takes the mean of the area that each pixel covers") {
  const std::vector<Bytes> picture{{0, 30, 60, 90, 120, 150}};
  const auto resized = [&](Shape shape, Resize to) {
    return seen<std::uint8_t>({.type = DType::uint8, .shape = std::move(shape)}, {to}, picture);
  };
  CHECK(resized({2, 3}, {2, 3}) == picture[0]);
  CHECK(resized({2, 3}, {1, 2}) == Bytes{55, 95});
  CHECK(resized({3, 2}, {2, 1}) == Bytes{35, 115});
  CHECK(resized({1, 2, 3}, {1, 1}) == Bytes{45, 75, 105});
  CHECK(resized({1, 2, 3}, {1, 3}) == Bytes{0, 30, 60, 45, 75, 105, 90, 120, 150});
  CHECK_THROWS_WITH(resized({1, 1, 6}, {1, 1}), says("before stack_frames"));
}

TEST_CASE("rewards are shaped in the order of the list, and returns stay raw") {
  const auto reward_with = [](std::vector<Wrapper> list) {
    EnvDriver env = drive({.lengths = {1}, .reward = 5}, 0, std::move(list));
    env.step(std::vector{0});
    CHECK(env.ended()[0].total_reward == 5);
    return env.result().rewards[0];
  };
  CHECK(reward_with({ScaleRewards{0.5}, ClipRewards{}}) == 1);
  CHECK(reward_with({ClipRewards{}, ScaleRewards{0.5}}) == 0.5F);
}

TEST_CASE("a repeat stops for each copy at its own end, and at the exact time limit") {
  EnvDriver env = drive({.lengths = {1, 2, 0}}, 4, {RepeatActions{3}});
  env.step(std::vector{0, 0, 0});
  CHECK(env.result().rewards == std::vector<float>{1, 2, 3});
  CHECK(floats(env.observations(env.result().next)) == std::vector<float>{1, 2, 3});
  CHECK(env.result().terminated == Bytes{1, 1, 0});
  CHECK(env.ended().size() == 2);

  env.step(std::vector{0, 0, 0});
  CHECK(env.result().rewards == std::vector<float>{1, 2, 1});
  CHECK(env.result().truncated == Bytes{0, 0, 1});
  CHECK(floats(env.observations(env.result().next))[2] == 4);
  for (const float first : floats(env.observations(env.current()))) CHECK(std::fmod(first, 100) == 0);
}

TEST_CASE("an action that a mask forbids is never repeated") {
  EnvDriver env(make_env({.id = "TicTacToe-v0"}), {.wrappers = {RepeatActions{2}}});
  env.start(Random(0, "episodes"));
  CHECK_THROWS_WITH(env.step(std::vector{4}), says("remove repeat_actions"));
}

TEST_CASE("discretizing lists every combination, bounds included") {
  CHECK(all_actions<float>({.low = {-2}, .high = {2}}, 5) == std::vector<float>{-2, -1, 0, 1, 2});
  CHECK(all_actions<float>({.shape = {2}, .low = {0, 5}, .high = {1, 7}}, 2) ==
        std::vector<float>{0, 5, 0, 7, 1, 5, 1, 7});
  const Space dials{
      .kind = Kind::multi_discrete, .type = DType::int32, .shape = {2}, .counts = {1, 3}, .starts = {4, -1}};
  CHECK(all_actions<std::int32_t>(dials, 9) == std::vector{4, -1, 4, 0, 4, 1});
  CHECK_THROWS_WITH(all_actions<float>({}, 5), says("expected finite bounds"));
  const Space arm{.shape = {17}, .low = std::vector<float>(17, -1), .high = std::vector<float>(17, 1)};
  CHECK_THROWS_WITH(all_actions<float>(arm, 5), says("use fewer bins"));
}
