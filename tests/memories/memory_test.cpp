#include "memories/memory.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "memories/rollout.hpp"
#include "support/catch.hpp"
#include "support/scripted_env.hpp"
#include "support/tables.hpp"

using namespace knurl;

namespace {

enum class End : std::uint8_t { none, terminated, truncated, both };

/// One copy's step from `observation` to `observation + 1`.
struct Move {
  float observation;
  float reward;
  End end = End::none;
};

struct Stored {
  float reward;
  float discount;
  float next_observation;
  bool operator==(const Stored&) const = default;
};

float float_at(const std::uint8_t* bytes) {
  float value = 0;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

class Replay {
 public:
  Replay(std::int64_t capacity, std::size_t copies, Horizon horizon)
      : spaces_{.observation_size = 1, .action_count = 2, .copies = copies},
        memory_(make_memory(
            GENERATE_COPY(MemoryOptions(UniformMemory{capacity}), MemoryOptions(PrioritizedMemory{capacity})), spaces_,
            horizon, Random(0, "replay"))) {}

  void add(const std::vector<Move>& moves) {
    std::vector<float> observations;
    std::vector<float> next_observations;
    std::vector<float> rewards;
    std::vector<std::uint8_t> terminated;
    std::vector<std::uint8_t> truncated;
    for (const Move& move : moves) {
      observations.push_back(move.observation);
      next_observations.push_back(move.observation + 1);
      rewards.push_back(move.reward);
      terminated.push_back(move.end == End::terminated || move.end == End::both ? 1 : 0);
      truncated.push_back(move.end == End::truncated || move.end == End::both ? 1 : 0);
    }
    const std::vector<std::int32_t> actions(moves.size());
    memory_->add({observations, actions, rewards, next_observations, terminated, truncated});
  }

  void cut_episodes() { memory_->cut_episodes(); }

  /// By first observation. It draws so many that it misses none.
  std::map<float, Stored> rows() {
    Columns batch(spaces_, 10'000);
    memory_->sample(batch);
    std::map<float, Stored> found;
    for (std::size_t i = 0; i < batch.rows(); ++i) {
      const Row row = batch.get(i);
      found[float_at(row.observation)] = {row.reward, row.discount, float_at(row.next_observation)};
      ++draws[float_at(row.observation)];
    }
    return found;
  }

  std::map<float, int> draws;

 private:
  Spaces spaces_;
  std::unique_ptr<Memory> memory_;
};

/// What the transition from `history[first]` should be, if it is finished.
std::optional<Stored> by_definition(const std::vector<Move>& history, std::size_t first, std::size_t n_step) {
  Stored row{0, 1, 0};
  for (std::size_t i = first; i < history.size(); ++i) {
    row = {row.reward + row.discount * history[i].reward, row.discount / 2, history[i].observation + 1};
    if (history[i].end == End::terminated || history[i].end == End::both) row.discount = 0;
    if (history[i].end != End::none || i + 1 == first + n_step) return row;
  }
  return std::nullopt;
}

}  // namespace

TEST_CASE("a cut-off episode shorter than n keeps every transition, and takes nothing from the next") {
  Replay replay(100, 1, {3, 0.5});
  replay.add({{0, 1}});
  replay.add({{1, 2, End::truncated}});
  replay.add({{100, 100}});
  CHECK(replay.rows() == std::map<float, Stored>{{0, {2, 0.25, 2}}, {1, {2, 0.5, 2}}});
}

TEST_CASE("episodes that are cut from outside end as if truncated") {
  Replay replay(100, 1, {3, 0.5});
  replay.add({{0, 1}});
  replay.add({{1, 2}});
  replay.cut_episodes();
  replay.add({{100, 100}});
  CHECK(replay.rows() == std::map<float, Stored>{{0, {2, 0.25, 2}}, {1, {2, 0.5, 2}}});
}

TEST_CASE("termination zeroes the discount, also on a time limit") {
  Replay replay(100, 1, {1, 0.9});
  replay.add({{0, 7, GENERATE(End::terminated, End::both)}});
  CHECK(replay.rows() == std::map<float, Stored>{{0, {7, 0, 1}}});
}

TEST_CASE("after wrapping round, no window mixes old and new rows, or two copies") {
  Replay replay(8, 2, {3, 0.5});
  std::map<float, Stored> expected;
  for (int step = 0; step < 11; ++step) {
    const auto at = static_cast<float>(step);
    replay.add({{at, 1}, {1000 + at, 4}});
    if (step < 5 || step > 8) continue;
    expected[at] = {1.75, 0.125, at + 3};
    expected[1000 + at] = {7, 0.125, 1003 + at};
  }
  CHECK(replay.rows() == expected);
}

TEST_CASE("random episodes give the n-step returns of the definition") {
  Random random(GENERATE(range(0, 20)), "episodes");
  const std::size_t copies = 1 + random.below(4);
  const std::size_t n_step = 1 + random.below(6);
  Replay replay(1000, copies, {n_step, 0.5});
  std::vector<std::vector<Move>> histories(copies);
  for (std::size_t step = 0; step < 40; ++step) {
    std::vector<Move> moves;
    for (std::size_t copy = 0; copy < copies; ++copy) {
      const End end = random.below(4) == 0 ? static_cast<End>(random.below(4)) : End::none;
      moves.push_back({static_cast<float>(1000 * copy + 2 * step), static_cast<float>(random.below(9)), end});
      histories[copy].push_back(moves.back());
    }
    replay.add(moves);
  }

  std::map<float, Stored> expected;
  for (const std::vector<Move>& history : histories) {
    for (std::size_t first = 0; first < history.size(); ++first) {
      if (const auto row = by_definition(history, first, n_step)) expected[history[first].observation] = *row;
    }
  }
  CHECK(replay.rows() == expected);
}

TEST_CASE("filled rows are drawn evenly, and empty ones never") {
  Replay replay(100, 1, {});
  for (const float observation : {1.0F, 2.0F, 3.0F, 4.0F}) replay.add({{observation, 0}});
  CHECK(replay.rows().size() == 4);
  for (const auto& [observation, count] : replay.draws) CHECK(count == Approx(2500).margin(200));
}

TEST_CASE("byte observations stay bytes, and a row has the mask of its last step") {
  const Spaces spaces{.observation_size = 2, .action_count = 2, .observation_type = DType::uint8, .has_masks = true};
  const auto memory = make_memory(UniformMemory{10}, spaces, {2, 1}, Random(0, "replay"));
  using test::Bytes;
  memory->add({Bytes{1, 2}, std::vector{1}, std::vector{0.0F}, Bytes{3, 4}, Bytes{0}, Bytes{0}, Bytes{1, 0}});
  memory->add({Bytes{3, 4}, std::vector{0}, std::vector{0.0F}, Bytes{5, 255}, Bytes{0}, Bytes{0}, Bytes{0, 1}});
  Columns batch(spaces, 1);
  memory->sample(batch);
  CHECK(std::ranges::equal(batch.observations().as<std::uint8_t>(), Bytes{1, 2}));
  CHECK(std::ranges::equal(batch.next_observations().as<std::uint8_t>(), Bytes{5, 255}));
  CHECK(std::ranges::equal(std::span(batch.get(0).next_mask, 2), Bytes{0, 1}));
  CHECK(batch.get(0).choice() == 1);
}

TEST_CASE("every memory keeps a cut-off episode's true last observation") {
  const Spaces spaces{.observation_size = 1, .action_count = 2};
  const Random random(0, "replay");
  const auto uniform = make_memory(UniformMemory{10}, spaces, {1, 0.5}, random);
  const auto prioritized = make_memory(PrioritizedMemory{10}, spaces, {1, 0.5}, random);
  Rollout rollout(spaces, {6, 0.5}, random);
  const std::array<Memory*, 3> memories{uniform.get(), prioritized.get(), &rollout};
  EnvDriver env = test::drive({}, 3);
  const std::vector actions{0};
  for (int step = 0; step < 6; ++step) {
    env.step(actions);
    const StepResult& result = env.result();
    for (Memory* memory : memories) {
      memory->add({env.observations(env.previous()), actions, result.rewards, env.observations(result.next),
                   result.terminated, result.truncated});
    }
  }
  const auto moves_in = [](const Columns& rows) {
    std::map<float, float> moves;
    for (std::size_t i = 0; i < rows.rows(); ++i) {
      moves[float_at(rows.observation(i))] = float_at(rows.next_observation(i));
    }
    return moves;
  };
  const std::map<float, float> expected{{0, 1}, {1, 2}, {2, 3}, {100, 101}, {101, 102}, {102, 103}};
  CHECK(moves_in(rollout.rows()) == expected);
  Columns batch(spaces, 1000);
  for (Memory* replay : {uniform.get(), prioritized.get()}) {
    replay->sample(batch);
    CHECK(moves_in(batch) == expected);
  }
}
