// The environment of the workload `pixels`: catching a ball, seen as Atari's last four frames are.
#include "knurl/envs/plugin.hpp"

namespace {

namespace plugin = knurl::plugin;

class Pixels {
 public:
  static constexpr const char* id = "Pixels-v0";
  static constexpr bool plain_state = true;

  [[nodiscard]] static plugin::Space observation_space() { return plugin::Space::bytes({side, side, frames}); }
  [[nodiscard]] static plugin::Space action_space() { return plugin::Space::discrete(3); }

  void reset(std::uint64_t seed) {
    ball_ = static_cast<int>(plugin::Random(seed).next() % cells);
    height_ = 0;
    paddles_.fill(cells / 2);
  }

  plugin::Outcome step(int action) {
    std::shift_left(paddles_.begin(), paddles_.end(), 1);
    paddles_.back() = std::clamp(paddles_[frames - 2] + action - 1, 0, cells - 1);
    if (++height_ < cells - 1) return {};
    return {.reward = std::abs(paddles_.back() - ball_) <= 1 ? 1.0F : -1.0F, .terminated = true};
  }

  void observe(plugin::Observation observation) const {
    const std::span pixels = observation.bytes();
    std::ranges::fill(pixels, 87);  // Gray, as in Pong. Black would let Knurl skip work.
    for (int frame = 0; frame < frames; ++frame) {
      const auto paint = [&](int down, int across) {
        for (int i = 0; i < cell * cell; ++i) {
          pixels[((down * cell + i / cell) * side + across * cell + i % cell) * frames + frame] = 236;
        }
      };
      paint(std::max(height_ + frame + 1 - frames, 0), ball_);
      paint(cells - 1, paddles_.at(frame));
    }
  }

 private:
  static constexpr int side = 84;
  static constexpr int frames = 4;
  static constexpr int cell = 4;
  static constexpr int cells = side / cell;

  int ball_ = 0;
  int height_ = 0;
  std::array<int, frames> paddles_{};
};

}  // namespace

const KnurlEnv* knurl_env_v1(std::uint32_t index) { return plugin::env_at<Pixels>(index); }
