// The layers of a net. docs/nets.md describes each.
//
// Channels come last: a picture is [height, width, channels], and a sequence [steps, channels]. A layer's `input` names
// the features or earlier layers that it reads, joined; by default it reads the layer before.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace knurl {

enum class Activation : std::uint8_t { linear, relu, leaky_relu, elu, gelu, silu, softplus, sigmoid, tanh };

struct Dense {
  std::int64_t units = 0;
  Activation activation = Activation::linear;
  double l1 = 0;
  double l2 = 0;
  std::string name{};
  std::vector<std::string> input{};
  bool operator==(const Dense&) const = default;
};

struct LayerNorm {
  Activation activation = Activation::linear;
  double epsilon = 1e-5;
  std::string name{};
  std::vector<std::string> input{};
  bool operator==(const LayerNorm&) const = default;
};

enum class Padding : std::uint8_t { valid, same };

/// A size is one number for every axis, or one for each.
template <int Axes, bool Transposed>
struct Convolution {
  std::int64_t filters = 0;
  std::vector<std::int64_t> kernel_size{3};
  std::vector<std::int64_t> strides{1};
  Padding padding = Padding::valid;
  Activation activation = Activation::linear;
  double l1 = 0;
  double l2 = 0;
  std::string name{};
  std::vector<std::string> input{};
  bool operator==(const Convolution&) const = default;
};
using Conv1d = Convolution<1, false>;
using Conv2d = Convolution<2, false>;
using Conv2dTranspose = Convolution<2, true>;

template <int Axes, bool Averages>
struct Pooling {
  std::vector<std::int64_t> pool_size{2};
  /// By default, `pool_size`.
  std::vector<std::int64_t> strides{};
  std::string name{};
  std::vector<std::string> input{};
  Padding padding = Padding::valid;
  bool operator==(const Pooling&) const = default;
};
using MaxPooling1d = Pooling<1, false>;
using MaxPooling2d = Pooling<2, false>;
using AveragePooling1d = Pooling<1, true>;
using AveragePooling2d = Pooling<2, true>;

template <bool Averages>
struct GlobalPooling {
  std::string name{};
  std::vector<std::string> input{};
  bool operator==(const GlobalPooling&) const = default;
};
using GlobalMaxPooling = GlobalPooling<false>;
using GlobalAveragePooling = GlobalPooling<true>;

struct Flatten {
  std::string name{};
  std::vector<std::string> input{};
  bool operator==(const Flatten&) const = default;
};

struct Reshape {
  std::vector<std::int64_t> shape{};
  std::string name{};
  std::vector<std::string> input{};
  bool operator==(const Reshape&) const = default;
};

/// Moves the first axis into the channels, for a picture that has its channels or frames first.
struct ChannelsLast {
  std::string name{};
  std::vector<std::string> input{};
  bool operator==(const ChannelsLast&) const = default;
};

struct Dropout {
  double rate = 0.5;
  std::string name{};
  std::vector<std::string> input{};
  bool operator==(const Dropout&) const = default;
};

struct BatchNorm {
  Activation activation = Activation::linear;
  double momentum = 0.1;
  double epsilon = 1e-5;
  std::string name{};
  std::vector<std::string> input{};
  bool operator==(const BatchNorm&) const = default;
};

struct Embedding {
  std::int64_t units = 0;
  /// By default, what the training rows need.
  std::optional<std::int64_t> count{};
  std::string name{};
  std::vector<std::string> input{};
  bool operator==(const Embedding&) const = default;
};

template <int Gates>
struct Recurrent {
  std::int64_t units = 0;
  std::int64_t layers = 1;
  bool return_sequences = false;
  std::string name{};
  std::vector<std::string> input{};
  bool operator==(const Recurrent&) const = default;
};
using Lstm = Recurrent<4>;
using Gru = Recurrent<3>;

/// A program's own: see custom.hpp.
struct CustomLayer {
  /// Its key among the program's layers.
  std::string use{};
  std::string name{};
  std::vector<std::string> input{};
  bool operator==(const CustomLayer&) const = default;
};

struct Residual;

using Layer = std::variant<Dense, LayerNorm, Conv1d, Conv2d, Conv2dTranspose, MaxPooling1d, MaxPooling2d,
                           AveragePooling1d, AveragePooling2d, GlobalMaxPooling, GlobalAveragePooling, Flatten, Reshape,
                           ChannelsLast, Dropout, BatchNorm, Embedding, Lstm, Gru, Residual, CustomLayer>;

/// Adds its input to the outputs of its layers.
struct Residual {
  std::vector<Layer> layers;
  Activation activation = Activation::linear;
  std::string name{};
  std::vector<std::string> input{};
  /// What the input passes through before it is added.
  std::vector<Layer> shortcut{};
  bool operator==(const Residual& other) const;
};

inline bool Residual::operator==(const Residual&) const = default;

}  // namespace knurl
