#include <array>
#include <set>

#include "core/archive.hpp"
#include "core/random.hpp"
#include "support/catch.hpp"

using namespace knurl;

TEST_CASE("streams differ by seed, name and branch") {
  std::set<std::uint64_t> firsts;
  for (const std::int64_t seed : {0, 1, 2}) {
    for (const char* name : {"replay", "weights"}) {
      for (const std::uint64_t branch : {0, 1, 2}) firsts.insert(Random(seed, name).branch(branch).next());
      firsts.insert(Random(seed, name).next());
    }
  }
  CHECK(firsts.size() == 24);
}

TEST_CASE("draws below a count are even") {
  Random random(1, "test");
  std::array<int, 7> counts{};
  for (int draw = 0; draw < 70'000; ++draw) ++counts.at(random.below(counts.size()));
  for (const int count : counts) CHECK(count == Approx(10'000).margin(400));
}

TEST_CASE("a restored stream goes on where it was") {
  Random original(5, "test");
  original.next();
  NamedArrays state;
  original.persist(Archive::saving_to(state));
  Random restored(0, "other");
  restored.persist(Archive::restoring_from(state));
  CHECK(restored.next() == original.next());
}

TEST_CASE("restoring names the array that is missing or has another form") {
  NamedArrays state;
  std::vector<float> saved{1, 2, 3};
  Archive::saving_to(state).part("net").array("bias", saved);
  const Archive archive = Archive::restoring_from(state).part("net");

  std::vector<float> shorter(2);
  std::vector<std::int32_t> whole(3);
  CHECK_THROWS_WITH(archive.array("weight", saved), says("no array is named 'net.weight'"));
  CHECK_THROWS_WITH(archive.array("bias", shorter), says("'net.bias' is float32 [3]; expected float32 [2]"));
  CHECK_THROWS_WITH(archive.array("bias", whole), says("expected int32"));
}

TEST_CASE("an array refuses a shape or type that is not its own") {
  const std::vector<float> six(6);
  CHECK_THROWS_AS(Array(six, {2, 2}), InputError);
  CHECK_THROWS_AS(Array(six, {2, 3}).view().as<std::uint8_t>(), InputError);
}
