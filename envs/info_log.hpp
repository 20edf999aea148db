// The means of the extra numbers that an environment gives.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/archive.hpp"
#include "core/running_mean.hpp"
#include "envs/env.hpp"

namespace knurl {

class InfoLog {
 public:
  /// With none `chosen`, it logs all. Throws OptionError for a name that the environment does not have.
  InfoLog(const EnvSpec& spec, const std::vector<std::string>& chosen);

  /// A row for each copy. NaN stands for no number.
  void add(std::span<const float> rows);
  /// The row of an episode's last step.
  void add_ending(std::span<const float> row);

  /// The numbers in one row that it logs, by name.
  [[nodiscard]] std::map<std::string, double> named(std::span<const float> row) const;

  /// For each that has had a number since the last call: `info/NAME` over steps and `episode/NAME` over episodes.
  /// Success is only ever of an episode, and so is its `info/NAME`.
  void move_means_to(std::map<std::string, double>& metrics);
  /// Over episodes alone, as `info/NAME`.
  void move_episode_means_to(std::map<std::string, double>& metrics);
  /// Those that were chosen, and that no step has had.
  [[nodiscard]] std::vector<std::string> unseen() const;

  void persist(const Archive& archive);

 private:
  std::vector<std::string> names_;
  std::vector<std::size_t> logged_;
  std::vector<double> sums_;
  std::vector<double> counts_;
  std::vector<RunningMean> endings_;
  std::vector<bool> is_seen_;
};

}  // namespace knurl
