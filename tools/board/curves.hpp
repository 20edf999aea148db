// A run's curves, kept short and up to date however long its log grows.
#pragma once

#include <map>

#include "runners/store/metrics_log.hpp"

namespace knurl::board {

class Curves {
 public:
  /// Reads only what is new, unless the log was cut back.
  void update(const std::filesystem::path& run);

  [[nodiscard]] std::vector<std::string> names() const;
  /// Under a thousand points, each the mean of as many lines as that needs.
  [[nodiscard]] Series series(const std::string& name) const;

 private:
  struct Curve {
    void add(Point point);

    Series points;
    std::size_t stride = 1;
    /// The mean of those that are not yet a point, at the last one's step.
    Point pending{-1, 0};
    std::size_t count = 0;
  };

  std::map<std::string, Curve, std::less<>> curves_;
  std::streamoff offset_ = 0;
  std::string last_line_;
};

}  // namespace knurl::board
