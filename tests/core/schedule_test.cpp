#include "knurl/core/schedule.hpp"

#include "core/cadence.hpp"
#include "support/catch.hpp"

using namespace knurl;

TEST_CASE("each decay follows its formula") {
  CHECK(value_at(0.3, 12345) == 0.3);
  CHECK(value_at(LinearDecay{1, 0.2, 100}, 25) == Approx(0.8));
  CHECK(value_at(ExponentialDecay{.start = 1, .rate = 0.5, .steps = 10}, 30) == Approx(0.125));
  CHECK(value_at(ExponentialDecay{.start = 1, .end = 0.01, .steps = 100}, 50) == Approx(0.1));
  CHECK(value_at(PolynomialDecay{1, 0.2, 100, 3}, 50) == Approx(0.3));
  CHECK(value_at(InverseTimeDecay{1, 0, 2, 10}, 20) == Approx(0.2));
  CHECK(value_at(CosineDecay{1, 0.2, 300}, 100) == Approx(0.8));
}

TEST_CASE("a decay begins at its start, only falls, and stays at its end") {
  const Schedule schedule =
      GENERATE(as<Schedule>(), LinearDecay{0.9, 0.1, 50}, ExponentialDecay{0.9, 0.1, 0.5, 50},
               ExponentialDecay{.start = 0.9, .end = 0.1, .steps = 50}, PolynomialDecay{0.9, 0.1, 50},
               InverseTimeDecay{0.9, 0.1, 1, 50}, CosineDecay{0.9, 0.1, 50});
  CAPTURE(schedule.index());
  CHECK(value_at(schedule, 0) == Approx(0.9));
  for (std::int64_t step = 0; step < 500; ++step) REQUIRE(value_at(schedule, step + 1) <= value_at(schedule, step));
  CHECK(value_at(schedule, 1'000'000'000'000) == Approx(0.1));
}

TEST_CASE("a piecewise schedule changes on its boundaries") {
  const Schedule schedule = PiecewiseDecay{{10, 20}, {3, 2, 1}};
  CHECK(value_at(schedule, 9) == 3);
  CHECK(value_at(schedule, 10) == 2);
  CHECK(value_at(schedule, 20) == 1);
}

TEST_CASE("no multiple of a period is missed, whatever the stride") {
  const std::int64_t stride = GENERATE(1, 3, 8, 2505);
  std::int64_t count = 0;
  for (std::int64_t step = 0; step < 50'100; step += stride) count += times_due(501, step, step + stride);
  CHECK(count == 100);
  CHECK(times_due(0, 0, 100) == 0);
}
