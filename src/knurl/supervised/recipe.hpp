// Internal. All that a supervised model is made from.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "knurl/supervised/extensions.hpp"
#include "knurl/supervised/options.hpp"

namespace knurl::supervised {

struct Recipe {
  TaskType task = TaskType::classifier;
  std::int64_t seed = 0;
  DataOptions data{};
  NetOptions net{};
  LossOptions loss = AutomaticLoss{};
  std::vector<MetricOptions> metrics{};
  std::vector<ObjectiveOptions> objectives{};
  OptimizerOptions optimizer{};
  std::int64_t batch_size = 64;
  RunOptions run{};
  Extensions extensions{};

  [[nodiscard]] bool has_classes() const { return task == TaskType::classifier || task == TaskType::detector; }
};

/// Whoever waits while data is fetched and read.
struct Watcher {
  std::function<void(std::string_view)> note = [](std::string_view) {};
  /// Bytes downloaded, and in all, which may be 0.
  std::function<void(double, double)> progress = [](double, double) {};
  std::function<bool()> should_stop = [] { return false; };

  void throw_if_stopped() const {
    if (should_stop()) throw Error("stopped while reading the data");
  }
};

}  // namespace knurl::supervised
