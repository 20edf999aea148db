// The means of the extra numbers that an environment gives.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/archive.hpp"
#include "envs/env.hpp"

namespace knurl {

class InfoLog {
 public:
  /// With none `chosen`, it logs all. Throws OptionError for a name that the environment does not have.
  InfoLog(const EnvSpec& spec, const std::vector<std::string>& chosen);

  /// A row for each copy. NaN stands for no number.
  void add(std::span<const float> rows);
  /// As `info/NAME`, for each that has had a number since the last call.
  void move_means_to(std::map<std::string, double>& metrics);
  void persist(const Archive& archive);

 private:
  std::vector<std::string> names_;
  std::vector<std::size_t> logged_;
  std::vector<double> sums_;
  std::vector<double> counts_;
};

}  // namespace knurl
