// A plugin: move a paddle along the bottom row to catch a falling ball.
#include <algorithm>
#include <knurl/envs/plugin.hpp>

namespace {

class Catch {
 public:
  static constexpr const char* id = "Catch";
  static constexpr int observation_size = 2;
  static constexpr int action_count = 3;  // Left, stay, right.
  static constexpr bool plain_state = true;

  void reset(std::uint64_t seed) {
    ball_ = static_cast<int>(knurl::plugin::Random(seed).uniform(0, width));
    paddle_ = width / 2;
    height_ = width;
  }

  knurl::plugin::Outcome step(int action) {
    paddle_ = std::clamp(paddle_ + action - 1, 0, width - 1);
    if (--height_ > 0) return {};
    return {.reward = paddle_ == ball_ ? 1.0F : -1.0F, .terminated = true};
  }

  void observe(std::span<float> observation) const {
    observation[0] = static_cast<float>(ball_ - paddle_) / width;
    observation[1] = static_cast<float>(height_) / width;
  }

 private:
  static constexpr int width = 7;

  int ball_ = 0;
  int paddle_ = 0;
  int height_ = 0;
};

}  // namespace

const KnurlEnv* knurl_env_v1(std::uint32_t index) { return knurl::plugin::env_at<Catch>(index); }
