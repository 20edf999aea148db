// A program's own layers and losses. examples/custom_parts.cpp has one of each.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "knurl/core/array.hpp"

namespace knurl {

/// One row's pass through a layer. Each array is in row-major order.
struct LayerRow {
  std::span<const float> input;
  /// In the order of their names.
  std::vector<std::span<const float>> parameters;
};

/// Every span but `output` starts a batch as 0. A batch's rows share `parameters`, so add to them.
struct LayerGradients {
  std::span<const float> output;
  std::span<float> input;
  std::vector<std::span<float>> parameters;
};

/// Nets share it, so it keeps no state. Knurl holds, trains and saves its parameters. It runs on the `torch` back end.
class LayerCode {
 public:
  virtual ~LayerCode() = default;

  /// Throws InputError for an input that it cannot take.
  [[nodiscard]] virtual Shape output_shape(const Shape& input) const { return input; }
  /// Its float32 parameters, with their initial values.
  [[nodiscard]] virtual NamedArrays parameters(const Shape& /*input*/) const { return {}; }

  virtual void forward(const LayerRow& row, std::span<float> output) const = 0;
  virtual void backward(const LayerRow& row, const LayerGradients& gradients) const = 0;
};

/// By the name that a `custom` layer's `use` gives.
using LayerTable = std::map<std::string, std::shared_ptr<const LayerCode>>;

/// Returns one row's loss, and writes its derivative by each output.
using LossCode =
    std::function<double(std::span<const float> outputs, std::span<const float> targets, std::span<float> gradient)>;

}  // namespace knurl
