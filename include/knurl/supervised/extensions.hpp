// A program's own data sets, layers, losses and metrics. examples/custom_parts.cpp has one of each.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>

#include "knurl/core/array.hpp"
#include "knurl/nets/custom.hpp"

namespace knurl {

/// One example, by column. A NaN is a missing value.
using DataRow = std::map<std::string, std::variant<double, std::string, Array>>;

/// Knurl reads it several times, perhaps from two threads at once. A row must be the same each time.
class DataSet {
 public:
  virtual ~DataSet() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  [[nodiscard]] virtual DataRow row(std::size_t index) const = 0;
};

/// Each array is a column, and its first axis counts the rows. Throws InputError unless those agree.
[[nodiscard]] std::shared_ptr<const DataSet> data_set_of(NamedArrays columns);

/// A split that has no data set is the fraction of `train` that the config gives.
struct DataSets {
  std::shared_ptr<const DataSet> train{};
  std::shared_ptr<const DataSet> validation{};
  std::shared_ptr<const DataSet> test{};
};

/// A whole split, row after row: probabilities beside 0s and 1s, or values beside targets, in the target's units.
struct ScoredRows {
  std::size_t rows;
  std::span<const double> predictions;
  std::span<const double> targets;
};

struct MetricCode {
  std::function<double(const ScoredRows&)> compute{};
  bool lower_is_better = false;
};

/// By the names that a config gives: `data.dataset`, or a `custom` component's `use`.
struct Extensions {
  std::map<std::string, DataSets> data_sets{};
  LayerTable layers{};
  std::map<std::string, LossCode> losses{};
  std::map<std::string, MetricCode> metrics{};
};

}  // namespace knurl
