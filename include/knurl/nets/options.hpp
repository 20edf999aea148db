// The `net`, `loss`, `optimizer` and `run` sections of a config. docs/reference.md describes each field.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "knurl/core/defaulted.hpp"
#include "knurl/core/schedule.hpp"
#include "knurl/core/setting.hpp"
#include "knurl/nets/layers.hpp"

namespace knurl {

enum class Head : std::uint8_t { automatic, none };

struct NetOptions {
  Defaulted<std::vector<Layer>> layers =
      Defaulted<std::vector<Layer>>::to(std::vector<Layer>(2, Dense{.units = 64, .activation = Activation::relu}));
  Head head = Head::automatic;
  std::filesystem::path init_from{};
  std::vector<std::string> exclude{};
  /// Empty for every layer.
  std::vector<std::string> trainable{};
  /// From a layer's name in `init_from` to its name here.
  Settings rename{};
  Defaulted<double> input_scale = Defaulted<double>::to(1);
  Defaulted<std::int64_t> ensemble = Defaulted<std::int64_t>::to(1);
};

struct Huber {
  double delta = 1;
  bool operator==(const Huber&) const = default;
};
struct MeanSquaredError {
  bool operator==(const MeanSquaredError&) const = default;
};
struct MeanAbsoluteError {
  bool operator==(const MeanAbsoluteError&) const = default;
};
struct SoftmaxCrossEntropy {
  double label_smoothing = 0;
  bool operator==(const SoftmaxCrossEntropy&) const = default;
};
struct SigmoidCrossEntropy {
  bool operator==(const SigmoidCrossEntropy&) const = default;
};
/// The usual one for the target.
struct AutomaticLoss {
  bool operator==(const AutomaticLoss&) const = default;
};
/// A program's own: see custom.hpp.
struct CustomLoss {
  /// Its key among the program's losses.
  std::string use{};
  bool operator==(const CustomLoss&) const = default;
};

using LossOptions = std::variant<Huber, MeanSquaredError, MeanAbsoluteError, SoftmaxCrossEntropy, SigmoidCrossEntropy,
                                 AutomaticLoss, CustomLoss>;

struct Adam {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
  bool operator==(const Adam&) const = default;
};

struct AdamW {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0.01;
  bool operator==(const AdamW&) const = default;
};

struct Sgd {
  double momentum = 0;
  bool nesterov = false;
  double weight_decay = 0;
  bool operator==(const Sgd&) const = default;
};

struct RmsProp {
  double alpha = 0.99;
  double momentum = 0;
  double epsilon = 1e-8;
  double weight_decay = 0;
  bool operator==(const RmsProp&) const = default;
};

struct Adagrad {
  double epsilon = 1e-10;
  double weight_decay = 0;
  bool operator==(const Adagrad&) const = default;
};

struct OptimizerOptions {
  std::variant<Adam, AdamW, Sgd, RmsProp, Adagrad> type{};
  Defaulted<Schedule> learning_rate = Defaulted<Schedule>::to(1e-3);
  Defaulted<std::optional<double>> clip_norm = Defaulted<std::optional<double>>::to({});
  std::optional<double> clip_value{};
};

enum class Backend : std::uint8_t { automatic, fused, torch };

enum class DeviceChoice : std::uint8_t { automatic, cpu, cuda };

/// Of the products in dense layers and convolutions. Weights are always float32.
enum class Precision : std::uint8_t { float32, tf32, bf16 };

struct RunOptions {
  Backend backend = Backend::automatic;
  DeviceChoice device = DeviceChoice::automatic;
  /// 0 for one on each core.
  Defaulted<std::int64_t> threads = Defaulted<std::int64_t>::to(1);
  /// The N of `cuda:N`.
  std::optional<std::int64_t> device_index{};
  Precision precision = Precision::float32;
  /// An address in object storage, where the run folder is kept in step.
  std::string mirror{};
  bool overlap = false;
};

}  // namespace knurl
