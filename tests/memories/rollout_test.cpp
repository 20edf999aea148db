#include "memories/rollout.hpp"

#include "support/catch.hpp"
#include "support/tables.hpp"

using namespace knurl;
using namespace knurl::test;

TEST_CASE("Q(lambda) mixes each next value with the return after it, within one episode of one copy") {
  using Floats = std::vector<float>;
  const Spaces spaces{1, 100, 2};
  Rollout rollout(spaces, {.steps = 3, .gamma = 0.5, .lambda = 0.25}, Random(0, "order"));
  const Floats zeros(2);
  // Copy 1 is cut off at its first step, and terminates at its second.
  rollout.add({zeros, std::vector{0, 1}, Floats{1, 1}, zeros, Bytes{0, 0}, Bytes{0, 1}});
  rollout.add({zeros, std::vector{2, 3}, Floats{2, 2}, zeros, Bytes{0, 1}, Bytes{0, 0}});
  CHECK_FALSE(rollout.is_full());
  rollout.add({zeros, std::vector{4, 5}, Floats{4, 4}, zeros, Bytes{0, 0}, Bytes{0, 0}});
  REQUIRE(rollout.is_full());
  rollout.finish(Floats{8, 80, 16, 160, 32, 320});
  CHECK_FALSE(rollout.is_full());

  const float last = 4 + 0.5 * 32;
  const float middle = 2 + 0.5F * (0.25F * last + 0.75F * 16);
  const Floats expected{1 + 0.5F * (0.25F * middle + 0.75F * 8), 1 + 0.5 * 80, middle, 2, last, 4 + 0.5 * 320};
  for (int pass = 0; pass < 2; ++pass) {
    Columns batch(spaces, 6);
    rollout.sample(batch);
    Floats found(6);
    for (std::size_t i = 0; i < 6; ++i) found[batch.get(i).action] = batch.get(i).reward;
    CHECK(found == expected);
  }
}
