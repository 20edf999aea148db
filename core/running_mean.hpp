// A mean over the time since the last summary.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "core/archive.hpp"
#include "core/team.hpp"

namespace knurl {

class RunningMean {
 public:
  void add(double value) {
    sum_ += value;
    ++count_;
  }

  /// Adds no metric if there is nothing to average. It then starts again.
  void move_to(std::map<std::string, double>& metrics, const std::string& name, const Team& team = Team::alone()) {
    std::array all{sum_, static_cast<double>(count_)};
    team.sum(all);
    if (all[1] > 0) metrics[name] = all[0] / all[1];
    *this = {};
  }

  void persist(const Archive& archive) {
    archive.number("sum", sum_);
    archive.number("count", count_);
  }

 private:
  double sum_ = 0;
  std::int64_t count_ = 0;
};

}  // namespace knurl
