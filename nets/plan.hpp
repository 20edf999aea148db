// A net with its shapes and names worked out: what every back end builds from.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "core/random.hpp"
#include "knurl/core/array.hpp"
#include "knurl/nets/custom.hpp"
#include "knurl/nets/options.hpp"

namespace knurl {

[[nodiscard]] std::size_t elements_in(const Shape& shape);

template <class... Kinds>
[[nodiscard]] bool is_one_of(const Layer& layer) {
  return (std::holds_alternative<Kinds>(layer) || ...);
}

/// The features and layers that it names; none if it takes what comes before it.
[[nodiscard]] inline std::vector<std::string> inputs_of(const Layer& layer) {
  return std::visit([](const auto& kind) { return kind.input; }, layer);
}

/// A planned convolution that is one dense layer, shared over a list.
[[nodiscard]] inline bool is_pointwise(const Layer& layer) {
  const auto* convolution = std::get_if<Conv1d>(&layer);
  return convolution != nullptr && convolution->kernel_size[0] == 1 && convolution->strides[0] == 1;
}

/// A feature: some of the numbers in a row, or in each step of a window.
struct InputPart {
  std::string name;
  std::size_t offset;
  Shape shape;
  /// Where it holds ids for an embedding, how many there are.
  std::size_t ids = 0;
};

struct NetInput {
  Shape shape;
  std::vector<InputPart> parts{};
  /// Its first axis is a window's steps, or a stack's frames.
  bool has_steps = false;
};

/// Where a layer's input comes from.
struct Link {
  enum class From : std::uint8_t { row, part, layer };

  From from;
  std::size_t index;
  Shape shape;
  /// It is a convolution's or a pooling's, which is flattened channel by channel, as PyTorch would.
  bool is_map = false;
};

/// Named and shaped as in PyTorch.
struct ParameterPlan {
  enum class Start : std::uint8_t { constant, uniform, normal };

  std::string name;
  Shape shape;
  Start start;
  /// The constant, or the bound.
  double size = 0;
  /// A statistic, which no optimizer changes.
  bool is_buffer = false;
};

/// A residual block becomes its layers, any projection, and a last layer that sums its two links.
struct LayerPlan {
  std::string name;
  /// With a size for each axis, and every default filled in.
  Layer options;
  std::vector<Link> links{};
  /// The links, joined and viewed as the layer needs them.
  Shape input_shape{};
  /// Whether each link is flattened before they are joined.
  bool flattens = false;
  Shape shape{};
  bool is_map = false;
  std::vector<ParameterPlan> arrays{};
  std::shared_ptr<const LayerCode> code{};
  bool trains = true;
  /// A dense layer that has `weight_sigma` and `bias_sigma` as its next two arrays.
  bool is_noisy = false;
  /// For a dueling head: its last so many outputs are the state's. Each, less the mean of the actions' outputs at its
  /// place, is added to those.
  std::size_t state_outputs = 0;
  /// For a recurrent layer that takes one step for each row: its part of the net's state. An LSTM's has its outputs,
  /// and then its cells.
  std::size_t state_offset = 0;
  std::size_t state_size = 0;

  [[nodiscard]] std::size_t inputs() const { return elements_in(input_shape); }
  [[nodiscard]] std::size_t outputs() const { return elements_in(shape); }
  [[nodiscard]] std::size_t parameters() const;
  [[nodiscard]] Activation activation() const;
};

struct NetPlan {
  NetInput input;
  /// Never empty. Each comes after those that it reads.
  std::vector<LayerPlan> layers;
  /// The layers whose outputs make a row of the net's, one after another. The first is the last layer.
  std::vector<std::size_t> output_layers;
  double input_scale = 1;
  /// Copies of the layers, each with its own weights, whose outputs are averaged.
  std::size_t members = 1;

  [[nodiscard]] std::size_t inputs() const { return elements_in(input.shape); }
  [[nodiscard]] std::size_t outputs() const;
  [[nodiscard]] std::size_t parameters() const;
  /// The numbers that it carries from one step to the next.
  [[nodiscard]] std::size_t state_size() const;
  [[nodiscard]] std::vector<std::string> names() const;
  /// The next layer, if it reads only this one and nothing else does. Otherwise null.
  [[nodiscard]] const LayerPlan* only_reader_of(std::size_t index) const;

  /// Adds a layer to `output_layers`, and returns where its outputs begin. Throws OptionError on `key` if there is
  /// none.
  std::size_t add_output(const std::string& name, const std::string& key);
  [[nodiscard]] const LayerPlan& named(const std::string& name, const std::string& key) const;
  /// For each layer, whether a pattern names it or its block. Throws OptionError on `key` for one that names none.
  [[nodiscard]] std::vector<bool> matching(const std::vector<std::string>& patterns, const std::string& key) const;
};

/// Begins the names of a member's weights. The first member has none.
[[nodiscard]] inline std::string member_prefix(std::size_t member) {
  return member == 0 ? "" : "ensemble/" + std::to_string(member) + ".";
}

/// What an agent's options change in its net.
struct NetChanges {
  /// Puts a layer norm before the activation of each dense layer and convolution.
  bool normalizes = false;
  /// Makes each dense layer noisy, with this as the paper's sigma 0.
  std::optional<double> noise{};
  /// They are among the net's outputs.
  std::size_t state_outputs = 0;
  /// Puts dropout at this rate after each dense layer, before any layer norm.
  double dropout = 0;
  /// A recurrent layer whose input has no axis of time takes a step for each observation, and carries its state.
  bool carries_state = false;
};

/// Throws OptionError, with a key under `net`, for layers that do not fit together.
[[nodiscard]] NetPlan plan_net(const NetOptions& options, const NetInput& input, std::size_t outputs,
                               const LayerTable& custom = {}, const NetChanges& changes = {});

/// What a transposed convolution cuts from the start of an axis, to keep its size.
[[nodiscard]] inline std::int64_t leading_cut(const Conv2dTranspose& convolution, std::size_t axis) {
  if (convolution.padding == Padding::valid) return 0;
  const std::int64_t stride = convolution.strides[axis];
  // With a stride of 1, LibTorch cannot add a line at the end, so it must have one too many there.
  return std::max<std::int64_t>(convolution.kernel_size[axis] - stride + (stride > 1 ? 1 : 0), 0) / 2;
}

/// PyTorch's default distributions. A layer's values depend on its name, not on the layers around it.
[[nodiscard]] NamedArrays initial_weights(const NetPlan& plan, const Random& random);

/// The same, but dense layers and convolutions are orthogonal (Saxe et al., 2014) and have no bias. The gain is the
/// square root of 2, and `last_gain` in the last layer.
[[nodiscard]] NamedArrays orthogonal_weights(const NetPlan& plan, const Random& random, double last_gain);

}  // namespace knurl
