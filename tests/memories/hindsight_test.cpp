#include <set>

#include "memories/memory.hpp"
#include "support/catch.hpp"
#include "support/tables.hpp"

using namespace knurl;
using namespace knurl::test;

namespace {

using Strategy = HindsightMemory::Strategy;

/// An observation is where it is, and its goal. A goal is reached from any place at or past it.
Spaces line_spaces(bool ends_at_goal) {
  return {.observation_size = 2,
          .action_count = 2,
          .copies = 2,
          .observation_parts = {{"achieved_goal", 0, {1}}, {"desired_goal", 1, {1}}},
          .judge_goals = [ends_at_goal](const GoalPairs& pairs) {
            for (std::size_t i = 0; i < pairs.rewards.size(); ++i) {
              pairs.rewards[i] = pairs.achieved[i] >= pairs.desired[i] ? 1 : 0;
              pairs.terminated[i] = ends_at_goal && pairs.rewards[i] == 1 ? 1 : 0;
            }
          }};
}

constexpr float far_goal = 1e6;

/// Each copy walks from 0 to 3 past a start of its own, which is a multiple of 10.
void walk(Memory& memory, int episode, float cost = 0, std::uint8_t falls = 0) {
  const auto seen = [&](int step) {
    return std::vector{static_cast<float>(20 * episode + step), far_goal, static_cast<float>(20 * episode + 10 + step),
                       far_goal};
  };
  for (int step = 0; step < 3; ++step) {
    const std::uint8_t ends = step == 2 ? 1 : 0;
    memory.add({seen(step), std::array{0, 1}, std::array{-cost, -cost}, seen(step + 1), Bytes(2, ends & falls),
                Bytes(2, ends)});
  }
}

/// The place before and after, and the goal, each from the episode's start; and then the reward and the discount.
std::set<std::array<float, 5>> relabelled_in(Memory& memory, const Spaces& spaces) {
  Columns batch(spaces, 2000);
  memory.sample(batch);
  std::set<std::array<float, 5>> rows;
  for (std::size_t i = 0; i < batch.rows(); ++i) {
    const std::span before = batch.observations().as<float>().subspan(2 * i, 2);
    const std::span after = batch.next_observations().as<float>().subspan(2 * i, 2);
    REQUIRE(before[1] == after[1]);
    const float start = 10 * std::floor(before[0] / 10);
    if (before[1] != far_goal) {
      rows.insert({before[0] - start, after[0] - start, before[1] - start, batch.get(i).reward, batch.get(i).discount});
    }
  }
  return rows;
}

}  // namespace

TEST_CASE("hindsight takes each goal from the same episode, at or after the step, also once the ring has wrapped") {
  const Spaces spaces = line_spaces(true);
  const Strategy strategy = GENERATE(Strategy::final, Strategy::future);
  const auto memory = make_memory(HindsightMemory{500, strategy, 50}, spaces, {1, 0.5}, Random(0, "replay"));
  for (int episode = 0, count = GENERATE(1, 100); episode < count; ++episode) walk(*memory, episode);

  std::set<std::array<float, 5>> expected{{0, 1, 3, 0, 0.5}, {1, 2, 3, 0, 0.5}, {2, 3, 3, 1, 0}};
  if (strategy == Strategy::future) expected.insert({{0, 1, 1, 1, 0}, {0, 1, 2, 0, 0.5}, {1, 2, 2, 1, 0}});
  CHECK(relabelled_in(*memory, spaces) == expected);
}

TEST_CASE("hindsight's returns of several steps stop at the new goal") {
  const Spaces spaces = line_spaces(true);
  const auto memory = make_memory(HindsightMemory{500, Strategy::future, 50}, spaces, {2, 0.5}, Random(0, "replay"));
  walk(*memory, 0);
  CHECK(
      relabelled_in(*memory, spaces) ==
      std::set<std::array<float, 5>>{
          {0, 1, 1, 1, 0}, {0, 2, 2, 0.5, 0}, {0, 2, 3, 0, 0.25}, {1, 2, 2, 1, 0}, {1, 3, 3, 0.5, 0}, {2, 3, 3, 1, 0}});
}

TEST_CASE("hindsight keeps a cost and an end that owe nothing to the goal") {
  const Spaces spaces = line_spaces(false);
  const auto memory = make_memory(HindsightMemory{500, Strategy::final}, spaces, {1, 0.5}, Random(0, "replay"));
  walk(*memory, 0, 0.25, 1);
  CHECK(relabelled_in(*memory, spaces) ==
        std::set<std::array<float, 5>>{{0, 1, 3, -0.25, 0.5}, {1, 2, 3, -0.25, 0.5}, {2, 3, 3, 0.75, 0}});
}
