#include "envs/plugins/pendulum.hpp"

const KnurlEnv* knurl_env_v1(std::uint32_t index) { return knurl::plugin::env_at<knurl::plugins::Pendulum>(index); }
