// All that a supervised model is made from.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/load_callbacks.hpp"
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
  Defaulted<std::int64_t> batch_size = 64;
  RunOptions run{};
  Extensions extensions{};
  /// The config names neither steps nor epochs.
  bool lacks_budget = false;
  /// What Knurl then chose, if the usual will not do.
  std::optional<double> epochs{};

  [[nodiscard]] bool has_classes() const { return task == TaskType::classifier || task == TaskType::detector; }
};

}  // namespace knurl::supervised
