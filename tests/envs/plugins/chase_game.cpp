// Three players in two teams, who move at once. One joins late, and one leaves early.
#include <knurl/envs/players.hpp>

namespace {

using knurl::plugin::Space;

class Chase {
 public:
  static constexpr const char* id = "Chase";
  static constexpr int player_count = 3;
  static constexpr std::array player_teams{"hunters", "prey", "hunters"};

  static Space observation_space() { return Space::dict({{"who", Space::bytes({1})}, {"when", Space::box({1})}}); }
  static std::array<std::pair<float, float>, 1> action_bounds() { return {{{-1.0F, 1.0F}}}; }

  void reset(std::uint64_t /*seed*/) { time_ = 0; }
  [[nodiscard]] bool is_moving(int player) const { return player != 2 || time_ > 0; }
  [[nodiscard]] bool has_left(int player) const { return player == 0 && time_ >= 2; }

  /// Hunters earn by a high action, and the prey by a low one.
  knurl::plugin::GameOutcome<3> step(const std::array<std::span<const float>, 3>& actions) {
    knurl::plugin::GameOutcome<3> outcome;
    for (int player = 0; player < player_count; ++player) {
      if (is_moving(player) && !has_left(player)) {
        outcome.rewards.at(player) = actions.at(player)[0] * (player == 1 ? -1.0F : 1.0F);
      }
    }
    outcome.terminated = ++time_ == 3;
    return outcome;
  }

  void observe(int player, knurl::plugin::Observation observation) const {
    observation.bytes("who")[0] = static_cast<std::uint8_t>(player);
    observation.floats("when")[0] = static_cast<float>(time_);
  }

 private:
  int time_ = 0;
};

}  // namespace

const KnurlEnv* knurl_env_v1(std::uint32_t index) {
  return knurl::plugin::env_at<knurl::plugin::Players<Chase>>(index);
}
