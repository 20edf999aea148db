// What a task logs of the episodes that it trains on.
#pragma once

#include "core/load_callbacks.hpp"
#include "envs/driver.hpp"
#include "envs/info_log.hpp"
#include "knurl/agents/agent.hpp"

namespace knurl {

class EpisodeMetrics {
 public:
  EpisodeMetrics(const EnvSpec& spec, const std::vector<std::string>& log_info) : info_(spec, log_info) {}

  void add_step(const EnvDriver& env) { info_.add(env.result().info); }

  void add_ending(const Episode& episode, const EnvDriver& env) {
    ++episodes_;
    return_.add(episode.total_reward);
    length_.add(static_cast<double>(episode.steps));
    info_.add_ending(row_of(env.result().info, episode.copy, env.spec().info_names.size()));
  }

  void move_to(Metrics& metrics, const Team& team) {
    team.sum(std::span(&(metrics["episodes"] = static_cast<double>(episodes_)), 1));
    return_.move_to(metrics, "return", team);
    length_.move_to(metrics, "episode_steps", team);
    info_.move_means_to(metrics);
  }

  void warn_of_unseen(const LoadCallbacks& callbacks) const {
    for (const std::string& name : info_.unseen()) {
      callbacks.warn("env.log_info has " + quote(name) + ", which no step's info held");
    }
  }

  void persist(const Archive& archive) {
    archive.number("episodes_ended", episodes_);
    return_.persist(archive.part("return"));
    length_.persist(archive.part("length"));
    info_.persist(archive.part("info"));
  }

 private:
  std::int64_t episodes_ = 0;
  RunningMean return_;
  RunningMean length_;
  InfoLog info_;
};

}  // namespace knurl
