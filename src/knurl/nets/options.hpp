// The `net`, `loss`, `optimizer` and `run` sections of a config. docs/config.md describes each field.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "knurl/core/schedule.hpp"

namespace knurl {

enum class Activation : std::uint8_t { linear, relu, leaky_relu, elu, gelu, silu, softplus, sigmoid, tanh };

struct Dense {
  std::int64_t units = 0;
  Activation activation = Activation::linear;
  double l1 = 0;
  double l2 = 0;
  std::string name{};
};

struct LayerNorm {
  Activation activation = Activation::linear;
  double epsilon = 1e-5;
  std::string name{};
};

using Layer = std::variant<Dense, LayerNorm>;

enum class Head : std::uint8_t { automatic, none };

struct NetOptions {
  std::vector<Layer> layers{Dense{.units = 64, .activation = Activation::relu},
                            Dense{.units = 64, .activation = Activation::relu}};
  Head head = Head::automatic;
};

struct Huber {
  double delta = 1;
};
struct MeanSquaredError {};
struct MeanAbsoluteError {};

using LossOptions = std::variant<Huber, MeanSquaredError, MeanAbsoluteError>;

struct Adam {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
};

struct AdamW {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0.01;
};

struct Sgd {
  double momentum = 0;
  bool nesterov = false;
  double weight_decay = 0;
};

struct RmsProp {
  double alpha = 0.99;
  double momentum = 0;
  double epsilon = 1e-8;
  double weight_decay = 0;
};

struct Adagrad {
  double epsilon = 1e-10;
  double weight_decay = 0;
};

struct OptimizerOptions {
  std::variant<Adam, AdamW, Sgd, RmsProp, Adagrad> type{};
  Schedule learning_rate = 1e-3;
  std::optional<double> clip_norm{};
  std::optional<double> clip_value{};
};

enum class Backend : std::uint8_t { automatic, fused, torch };

enum class DeviceChoice : std::uint8_t { automatic, cpu };

struct RunOptions {
  Backend backend = Backend::automatic;
  DeviceChoice device = DeviceChoice::automatic;
  std::int64_t threads = 1;
};

}  // namespace knurl
