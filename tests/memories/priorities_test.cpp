#include "memories/priorities.hpp"

#include <cmath>

#include "support/catch.hpp"

using namespace knurl;

namespace {

/// Gives each slot its error, once it has been drawn.
void set_errors(Priorities& priorities, const std::vector<float>& by_slot, Random& random) {
  std::vector<float> errors;
  for (const std::size_t slot : priorities.draw(1000, random)) errors.push_back(by_slot[slot]);
  priorities.update(errors);
}

std::vector<double> shares(Priorities& priorities, std::size_t slots, Random& random) {
  std::vector<double> found(slots);
  for (int turn = 0; turn < 20'000; ++turn) found.at(priorities.draw(1, random)[0]) += 1 / 20'000.0;
  return found;
}

}  // namespace

TEST_CASE("priorities of 1, 2 and 7 are drawn 10%, 20% and 70% of the time, and a new row gets the largest") {
  Priorities priorities({.capacity = 3, .alpha = 0.5, .beta = LinearDecay{0, 1, 100}});
  Random random(0, "draws");
  for (const std::size_t slot : {0, 1, 2}) priorities.add(slot);
  set_errors(priorities, {1, -4, 49}, random);
  const std::vector<double> expected{0.1, 0.2, 0.7};
  const std::vector<double> found = shares(priorities, 3, random);
  for (std::size_t slot = 0; slot < 3; ++slot) CHECK(found[slot] == Approx(expected[slot]).margin(0.01));

  const std::span<const std::size_t> drawn = priorities.draw(20, random);
  const std::span<const float> weights = priorities.weigh(50);
  for (std::size_t i = 0; i < drawn.size(); ++i) CHECK(weights[i] == Approx(std::sqrt(0.1 / expected[drawn[i]])));

  priorities.add(0);
  CHECK(shares(priorities, 3, random)[0] == Approx(7 / 16.0).margin(0.01));
}

TEST_CASE("after a million updates from 1e-6 to 1e6, no empty slot is drawn") {
  Priorities priorities({.capacity = 100, .alpha = 1, .epsilon = 1e-30});
  Random random(0, "draws");
  for (std::size_t slot = 0; slot < 37; ++slot) priorities.add(slot);
  priorities.remove(5);
  std::vector<float> errors(50);
  std::size_t empty = 0;
  for (int turn = 0; turn < 20'000; ++turn) {
    for (const std::size_t slot : priorities.draw(errors.size(), random)) empty += slot >= 37 || slot == 5 ? 1 : 0;
    for (float& error : errors) error = static_cast<float>(std::pow(10, 12 * random.uniform() - 6));
    priorities.update(errors);
    if (turn % 10 == 0) priorities.add(6 + random.below(30));
  }
  CHECK(empty == 0);
}
