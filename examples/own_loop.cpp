// An agent inside a program's own loop: no runner, no plugin, no YAML. It learns to hold a room at 20 degrees.
#include <array>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <knurl/knurl.hpp>

namespace {

struct Room {
  float degrees = 10;

  [[nodiscard]] std::array<float, 1> observe() const { return {(degrees - 20) / 10}; }

  /// Action 0 leaves the heater off, and 1 turns it on.
  float step(std::int32_t action) {
    degrees += 0.05F * (10 - degrees) + static_cast<float>(action);
    return -std::abs(degrees - 20) / 10;
  }
};

}  // namespace

int main() {
  knurl::AgentRecipe recipe;
  recipe.agent.type = knurl::AgentType::ddqn;
  recipe.agent.gamma = 0.9;
  const auto agent = knurl::make_agent({.observation_size = 1, .action_count = 2}, recipe);

  std::array<std::int32_t, 1> action{};
  for (int episode = 0; episode < 200; ++episode) {
    Room room;
    for (int step = 1; step <= 100; ++step) {
      const std::array before = room.observe();
      agent->act(before, action);
      const std::array reward{room.step(action[0])};
      // The room would go on after 100 steps, so the episode is truncated, not terminated.
      agent->observe({.observations = before,
                      .actions = action,
                      .rewards = reward,
                      .next_observations = room.observe(),
                      .terminated = std::array<std::uint8_t, 1>{false},
                      .truncated = std::array<std::uint8_t, 1>{step == 100}});
      agent->learn();
    }
  }

  Room room;
  for (int step = 0; step < 100; ++step) {
    agent->act_greedily(room.observe(), action);
    room.step(action[0]);
  }
  std::cout << "After " << agent->updates() << " updates, the room settles at " << room.degrees << " degrees\n";
  return std::abs(room.degrees - 20) < 1 ? 0 : 1;
}
