#include <algorithm>
#include <cstring>

#include "memories/memory.hpp"
#include "support/catch.hpp"
#include "support/tables.hpp"

using namespace knurl;
using namespace knurl::test;

namespace {

constexpr std::size_t depth = 3;
constexpr std::size_t frame_bytes = 64;
constexpr std::size_t stacked_copies = 2;
const Spaces stacked_spaces{depth * frame_bytes,  1 << 20, stacked_copies, DType::uint8, false,
                            {depth, frame_bytes}, true};

/// Stacks of frames, of which many are the same. Each transition's action is its number.
class Player {
 public:
  Player(std::size_t longest, bool shifts) : longest_(longest), shifts_(shifts) {
    for (std::size_t copy = 0; copy < stacked_copies; ++copy) fill(now_, copy);
  }

  void step(std::initializer_list<Memory*> memories) {
    Bytes next = now_;
    Bytes cut(stacked_copies);
    std::vector<std::int32_t> actions;
    for (std::size_t copy = 0; copy < stacked_copies; ++copy) {
      std::uint8_t* stack = &next[copy * stacked_spaces.observation_size];
      std::memmove(stack, stack + frame_bytes, (depth - 1) * frame_bytes);
      for (std::size_t frame = shifts_ ? depth - 1 : 0; frame < depth; ++frame) stack[frame * frame_bytes + 9] = draw();
      cut[copy] = random_.below(longest_) == 0 ? 1 : 0;
      actions.push_back(count_++);
    }
    for (Memory* memory : memories) {
      memory->add({now_, actions, std::vector<float>(stacked_copies), next, Bytes(stacked_copies), cut});
    }
    now_ = next;
    for (std::size_t copy = 0; copy < stacked_copies; ++copy) {
      if (cut[copy] != 0) fill(now_, copy);
    }
  }

 private:
  std::uint8_t draw() { return static_cast<std::uint8_t>(random_.below(2) * random_.below(256)); }
  void fill(Bytes& stacks, std::size_t copy) {
    std::fill_n(&stacks[copy * stacked_spaces.observation_size], stacked_spaces.observation_size, draw());
  }

  std::size_t longest_;
  bool shifts_;
  Random random_{0, "frames"};
  Bytes now_ = Bytes(stacked_copies * stacked_spaces.observation_size);
  std::int32_t count_ = 0;
};

/// Both stacks, by action.
std::map<std::int32_t, Bytes> rows_of(Memory& memory) {
  Columns batch(stacked_spaces, 12'000);
  memory.sample(batch);
  std::map<std::int32_t, Bytes> rows;
  for (std::size_t i = 0; i < batch.rows(); ++i) {
    const Row row = batch.get(i);
    Bytes& both = rows[row.choice()] = Bytes(row.observation, row.observation + stacked_spaces.observation_size);
    both.insert(both.end(), row.next_observation, row.next_observation + stacked_spaces.observation_size);
  }
  return rows;
}

}  // namespace

TEST_CASE("a sampled stack is the one that was acted on, however episodes end and frames are stacked") {
  const std::size_t longest = GENERATE(1, 4, 100);
  const bool shifts = GENERATE(true, false);
  const MemoryOptions options = GENERATE(MemoryOptions(UniformMemory{500}), MemoryOptions(PrioritizedMemory{500}));
  const Horizon horizon{3, 0.5};
  const auto whole = make_memory(UniformMemory{500, false}, stacked_spaces, horizon, Random(0, "replay"));
  auto shared = make_memory(options, stacked_spaces, horizon, Random(0, "replay"));
  Player player(longest, shifts);
  for (int round = 0; round < 3; ++round) {
    for (int step = 0; step < 333; ++step) player.step({whole.get(), shared.get()});
    const NamedArrays state = state_of(*shared);
    shared = make_memory(options, stacked_spaces, horizon, Random(0, "replay"));
    shared->persist(Archive::restoring_from(state));

    const auto expected = rows_of(*whole);
    const auto found = rows_of(*shared);
    CHECK(std::ranges::includes(expected, found));
    CHECK(found.size() == shared->size());
    CHECK(found.size() >= (longest == 100 && shifts ? 500 : 100));
  }
}

TEST_CASE("a million Atari frames, stacked by 4, take about 7 GB") {
  const Spaces atari{std::size_t{4} * 84 * 84, 6, 1, DType::uint8, true, {4, 84, 84}, true};
  CHECK(memory_bytes(UniformMemory{1'000'000}, atari, {3, 0.99}) == Approx(7.3e9).margin(0.1e9));
}
