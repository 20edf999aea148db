// The `task`, `data`, `metrics` and `objectives` of a config. docs/reference.md describes each field.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "knurl/core/defaulted.hpp"
#include "knurl/core/setting.hpp"
#include "knurl/nets/options.hpp"

namespace knurl {

enum class TaskType : std::uint8_t { agent, classifier, regressor, autoencoder, detector };

enum class DataSplit : std::uint8_t { train, validation, test };

// A transform applies to its `features`, or to all that it suits.

struct CastValues {
  enum class To : std::uint8_t { float32, int32, uint8 };

  To to = To::float32;
  std::vector<std::string> features{};
  bool operator==(const CastValues&) const = default;
};

struct ScaleValues {
  double by = 1;
  double offset = 0;
  std::vector<std::string> features{};
  /// One for each channel, in place of the number above.
  std::vector<double> by_channel{};
  std::vector<double> offset_by_channel{};
  bool operator==(const ScaleValues&) const = default;
};

struct StandardizeValues {
  std::vector<std::string> features{};
  bool operator==(const StandardizeValues&) const = default;
};

struct ResizePictures {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::vector<std::string> features{};
  bool operator==(const ResizePictures&) const = default;
};

struct BinValues {
  std::int64_t count = 16;
  std::vector<std::string> features{};
  bool operator==(const BinValues&) const = default;
};

struct RelativeValues {
  std::vector<std::string> features{};
  bool operator==(const RelativeValues&) const = default;
};

using DataTransform =
    std::variant<CastValues, ScaleValues, StandardizeValues, ResizePictures, BinValues, RelativeValues>;

struct FlipLeftRight {};
struct FlipUpDown {};
struct RandomCrop {
  std::int64_t padding = 4;
};
struct GaussianNoise {
  double deviation = 0.1;
};

using Augmentation = std::variant<FlipLeftRight, FlipUpDown, RandomCrop, GaussianNoise>;

/// Rows that training never sees: a fraction of `train`, or files of their own.
struct HeldOutRows {
  std::optional<double> fraction{};
  std::vector<std::string> files{};
  std::vector<std::string> labels{};
};

struct ClassWeights {
  enum class Type : std::uint8_t { equal, balanced };

  Type type = Type::equal;
  Settings by_label{};
};

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): designated initializers rely on this order.
struct DataOptions {
  enum class Format : std::uint8_t { automatic, csv, tsv, lines, jsonl, idx, cifar10, cifar100, npy, tfrecord, images };
  enum class Decimal : std::uint8_t { automatic, point, comma };
  enum class Missing : std::uint8_t { error, impute, drop };
  enum class LetterCase : std::uint8_t { check, exact, ignore };
  enum class BoxFormat : std::uint8_t { corners, xywh, fractions };
  enum class DateOrder : std::uint8_t { automatic, day_first, month_first };
  enum class Stream : std::uint8_t { automatic, always, never };

  std::string dataset{};
  std::filesystem::path dir{};
  std::string mirror{};
  std::vector<std::string> train{};
  std::vector<std::string> labels{};
  HeldOutRows validation{};
  HeldOutRows test{};
  Format format = Format::automatic;
  std::string delimiter{};
  Decimal decimal = Decimal::automatic;
  std::vector<std::string> columns{};
  std::vector<std::int64_t> shape{};
  std::vector<std::string> features{};
  std::vector<std::string> ignore{};
  std::vector<std::string> categories{};
  std::vector<std::string> target{};
  /// A config's `classes` is one of these two.
  std::optional<std::int64_t> classes{};
  std::vector<std::string> class_names{};
  std::vector<std::string> box{};
  BoxFormat box_format = BoxFormat::corners;
  LetterCase letter_case = LetterCase::check;
  Missing missing = Missing::error;
  std::vector<std::string> missing_values{"NA", "N/A", "#N/A", "NaN", "null", "?"};
  std::optional<std::int64_t> window{};
  std::int64_t horizon = 1;
  Defaulted<std::vector<DataTransform>> transforms = Defaulted<std::vector<DataTransform>>::to({});
  std::vector<Augmentation> augment{};
  Stream stream = Stream::automatic;
  std::optional<std::int64_t> shuffle_buffer{};
  ClassWeights class_weights{};
  /// Several, in place of `horizon`.
  std::vector<std::int64_t> horizons{};
  std::string time{};
  std::string series{};
  DateOrder date_order = DateOrder::automatic;
};

struct MetricOptions {
  enum class Type : std::uint8_t {
    accuracy,
    top_k,
    precision,
    recall,
    f1,
    auc,
    confusion_matrix,
    mse,
    rmse,
    mae,
    r2,
    iou,
    average_precision,
    custom
  };
  enum class Average : std::uint8_t { automatic, macro, micro, weighted };

  Type type = Type::accuracy;
  std::int64_t k = 5;
  Average average = Average::automatic;
  /// For `custom`: its key among the program's metrics.
  std::string use{};
  std::string name{};
};

struct ObjectiveOptions {
  std::string name{};
  std::string target{};
  std::string output{};
  LossOptions loss = AutomaticLoss{};
  double weight = 1;
  std::optional<OptimizerOptions> optimizer{};
  std::vector<std::string> layers{};
};

}  // namespace knurl
