#include "envs/plugins/mountain_car.hpp"

const KnurlEnv* knurl_env_v1(std::uint32_t index) {
  return knurl::plugin::env_at<knurl::plugins::MountainCarContinuous>(index);
}
