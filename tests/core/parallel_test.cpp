#include "core/parallel.hpp"

#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "support/catch.hpp"

using namespace knurl;

TEST_CASE("each task runs once, also within a task and from several threads") {
  const auto count_runs = [](std::vector<int>& runs) {
    for (int turn = 0; turn < 500; ++turn) {
      in_parallel(5,
                  [&](std::size_t outer) { in_parallel(3, [&](std::size_t inner) { ++runs.at(outer * 3 + inner); }); });
    }
  };
  std::vector<int> ours(15);
  std::vector<int> theirs(15);
  std::thread other(count_runs, std::ref(theirs));
  count_runs(ours);
  other.join();
  CHECK(ours == std::vector(15, 500));
  CHECK(theirs == ours);
}

TEST_CASE("the caller runs the first task, and gets the error of the lowest that fails") {
  for (int turn = 0; turn < 200; ++turn) {
    std::thread::id first;
    const auto task = [&](std::size_t index) {
      if (index > 0) throw std::runtime_error(std::to_string(index));
      first = std::this_thread::get_id();
    };
    REQUIRE_THROWS_WITH(in_parallel(4, task), "1");
    REQUIRE(first == std::this_thread::get_id());
  }
}
