// A walker on a line must reach a goal. Write one copy of your game here, and Knurl runs as many as it needs.
#include <algorithm>
#include <cmath>
#include <knurl/envs/plugin.hpp>

namespace {

class Game {
 public:
  static constexpr const char* id = "@name@";
  static constexpr int observation_size = 2;
  // @if discrete@
  static constexpr int action_count = 2;  // Left, right.
  // @end@
  static constexpr int max_episode_steps = 50;
  static constexpr std::array option_names{"cells"};
  // Remove this once the class holds a pointer, a container or a handle.
  static constexpr bool plain_state = true;

  explicit Game(const knurl::plugin::Options& options) {
    const double cells = options.number("cells", 15);
    if (cells < 2 || cells > 1000) throw std::invalid_argument("cells must be 2 to 1000");
    cells_ = static_cast<int>(cells);
  }

  // @if continuous@
  // // The least and greatest value of each number in an action. This one is the walker's speed.
  // static std::array<std::pair<float, float>, 1> action_bounds() { return {{{-1.0F, 1.0F}}}; }
  //
  // @end@
  // KNURL_DEVICE lets a GPU run a function too, if the plugin is built with -DKNURL_CUDA=ON.
  KNURL_DEVICE void reset(std::uint64_t seed) {
    random_ = knurl::plugin::Random(seed);
    const int start = static_cast<int>(random_.uniform(0, cells_));
    walker_ = static_cast<float>(start);
    goal_ = static_cast<float>((start + static_cast<int>(random_.uniform(1, cells_))) % cells_);
  }

  // @if discrete@
  KNURL_DEVICE knurl::plugin::Outcome step(int action) { return walk(action == 1 ? 1.0F : -1.0F); }
  // @end@
  // @if continuous@
  // KNURL_DEVICE knurl::plugin::Outcome step(std::span<const float> action) { return walk(action[0]); }
  // @end@

  KNURL_DEVICE knurl::plugin::Outcome walk(float distance) {
    walker_ = std::clamp(walker_ + distance, 0.0F, static_cast<float>(cells_ - 1));
    const bool arrived = std::abs(walker_ - goal_) <= 0.5F;
    return {.reward = arrived ? 1.0F : -0.02F, .terminated = arrived};
  }

  // Any units will do, unless the config names its net: then keep near -1 to 1.
  KNURL_DEVICE void observe(std::span<float> observation) const {
    observation[0] = walker_ / static_cast<float>(cells_);
    observation[1] = goal_ / static_cast<float>(cells_);
  }

 private:
  int cells_ = 0;
  float walker_ = 0;
  float goal_ = 0;
  knurl::plugin::Random random_;
};

}  // namespace

const KnurlEnv* knurl_env_v1(std::uint32_t index) { return knurl::plugin::env_at<Game>(index); }
