// Two players take one to three sticks in turn, and whoever takes the last wins. Write one copy of your game here.
#include <knurl/envs/players.hpp>

namespace {

class Game {
 public:
  static constexpr const char* id = "@name@";
  static constexpr int player_count = 2;
  static constexpr int most_sticks = 20;
  static constexpr int observation_size = most_sticks;
  static constexpr int action_count = 3;  // Take one, two or three.
  // Remove this once the class holds a pointer, a container or a handle.
  static constexpr bool plain_state = true;

  void reset(std::uint64_t seed) {
    sticks_ = static_cast<int>(knurl::plugin::Random(seed).uniform(10, most_sticks + 1));
    mover_ = 0;
  }

  [[nodiscard]] int player_to_move() const { return mover_; }
  [[nodiscard]] bool is_legal(int /*player*/, int action) const { return action < sticks_; }

  // Give every player its reward in the step that decides it. Knurl credits it to that player's own last move.
  knurl::plugin::GameOutcome<2> step(int action) {
    sticks_ -= action + 1;
    if (sticks_ <= 0) return {.rewards = {mover_ == 0 ? 1.0F : -1.0F, mover_ == 1 ? 1.0F : -1.0F}, .terminated = true};
    mover_ = 1 - mover_;
    return {};
  }

  // The players share a policy, so show each the game from its own side. Here both sides are alike.
  void observe(int /*player*/, std::span<float> observation) const {
    for (int stick = 0; stick < most_sticks; ++stick) observation[stick] = stick + 1 == sticks_ ? 1 : 0;
  }

 private:
  int sticks_ = 0;
  int mover_ = 0;
};

}  // namespace

const KnurlEnv* knurl_env_v1(std::uint32_t index) { return knurl::plugin::env_at<knurl::plugin::Players<Game>>(index); }
