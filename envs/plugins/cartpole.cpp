#include "envs/plugins/cartpole.hpp"

namespace {

struct CartPoleV0 : knurl::plugins::CartPole {
  using CartPole::CartPole;
  static constexpr const char* id = "CartPole-v0";
  static constexpr int max_episode_steps = 200;
};

struct CartPoleV1 : knurl::plugins::CartPole {
  using CartPole::CartPole;
  static constexpr const char* id = "CartPole-v1";
  static constexpr int max_episode_steps = 500;
};

}  // namespace

const KnurlEnv* knurl_env_v1(std::uint32_t index) { return knurl::plugin::env_at<CartPoleV0, CartPoleV1>(index); }
