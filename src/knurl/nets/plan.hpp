// Internal. A net with its sizes and names worked out: what every back end builds from.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "knurl/core/array.hpp"
#include "knurl/core/random.hpp"
#include "knurl/nets/options.hpp"

namespace knurl {

/// Each layer has two parameters, `NAME.weight` and `NAME.bias`, shaped as PyTorch shapes them.
struct LayerPlan {
  std::string name;
  Layer options;
  std::size_t inputs;
  std::size_t outputs;

  [[nodiscard]] Shape weight_shape() const;
  [[nodiscard]] std::size_t parameters() const;
  [[nodiscard]] Activation activation() const;
};

struct NetPlan {
  /// Never empty.
  std::vector<LayerPlan> layers;

  [[nodiscard]] std::size_t inputs() const { return layers.front().inputs; }
  [[nodiscard]] std::size_t outputs() const { return layers.back().outputs; }
  [[nodiscard]] std::size_t parameters() const;
};

/// Throws OptionError, with a key under `net`, for layers that do not fit together.
[[nodiscard]] NetPlan plan_net(const NetOptions& options, std::size_t inputs, std::size_t outputs);

/// PyTorch's default distributions. A layer's values depend on its name, not on the layers around it.
[[nodiscard]] NamedArrays initial_weights(const NetPlan& plan, const Random& random);

}  // namespace knurl
