// The test of hindsight replay in Andrychowicz et al. (2017): flip one bit at a time until all match a goal.
#include "envs/plugins/colors.hpp"
#include "knurl/envs/plugin.hpp"

namespace knurl::plugins {
namespace {

class BitFlip {
 public:
  static constexpr const char* id = "BitFlip-v0";
  static constexpr const char* description = "Flip bits until they match a goal, with no reward for coming close";
  static constexpr bool plain_state = true;
  static constexpr std::array option_names{"bits"};
  static constexpr std::array info_names{"is_success"};
  static constexpr std::array picture_size{400, 80};
  static constexpr int steps_per_second = 4;

  explicit BitFlip(const plugin::Options& options) {
    const double bits = options.number("bits", 20);
    if (bits < 1 || bits > 64 || bits != std::trunc(bits)) {
      throw std::invalid_argument("bits must be a whole number from 1 to 64");
    }
    bits_ = static_cast<int>(bits);
  }

  [[nodiscard]] plugin::Space observation_space() const {
    const plugin::Space bits = plugin::Space::multi_binary(bits_);
    return plugin::Space::dict({{"achieved_goal", bits}, {"desired_goal", bits}});
  }
  [[nodiscard]] plugin::Space action_space() const { return plugin::Space::discrete(bits_); }

  void reset(std::uint64_t seed) {
    plugin::Random random(seed);
    achieved_ = desired_ = random.next() >> (64 - bits_);
    while (desired_ == achieved_) desired_ = random.next() >> (64 - bits_);
    steps_ = 0;
  }

  plugin::Outcome step(int bit) {
    achieved_ ^= std::uint64_t{1} << bit;
    plugin::Outcome outcome = outcome_of(achieved_ == desired_);
    outcome.truncated = ++steps_ == bits_;
    return outcome;
  }

  static plugin::Outcome judge(std::span<const float> achieved, std::span<const float> desired) {
    return outcome_of(std::ranges::equal(achieved, desired));
  }

  void observe(plugin::Observation observation) const {
    for (const auto& [name, value] : {std::pair("achieved_goal", achieved_), std::pair("desired_goal", desired_)}) {
      const std::span bits = observation.bytes(name);
      for (std::size_t bit = 0; bit < bits.size(); ++bit) bits[bit] = value >> bit & 1;
    }
  }

  void write_info(std::span<float> info) const { info[0] = achieved_ == desired_ ? 1 : 0; }

  void draw(plugin::Canvas& canvas) const {
    const double gap = static_cast<double>(picture_size[0]) / bits_;
    for (int bit = 0; bit < bits_; ++bit) {
      const double radius = std::min(0.4 * gap, 16.0);
      canvas.disc({(bit + 0.5) * gap, 20}, radius, (desired_ >> bit & 1) != 0 ? orange : faint);
      canvas.disc({(bit + 0.5) * gap, 60}, radius, (achieved_ >> bit & 1) != 0 ? blue : faint);
    }
  }

 private:
  static plugin::Outcome outcome_of(bool is_reached) {
    return {.reward = is_reached ? 0.0F : -1.0F, .terminated = is_reached};
  }

  int bits_ = 0;
  int steps_ = 0;
  std::uint64_t achieved_ = 0;
  std::uint64_t desired_ = 0;
};

}  // namespace
}  // namespace knurl::plugins

const KnurlEnv* knurl_env_v1(std::uint32_t index) { return knurl::plugin::env_at<knurl::plugins::BitFlip>(index); }
