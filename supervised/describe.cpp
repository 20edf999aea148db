#include "supervised/describe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "core/files.hpp"
#include "core/object_store.hpp"
#include "knurl/core/error.hpp"
#include "nets/describe.hpp"
#include "supervised/readers/limits.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

std::string anchor_path(const std::string& text, const fs::path& folder) {
  return text.empty() || is_store_address(text, folder) ? text : path_from(folder, text).string();
}

Option files(std::string_view name, List list, std::string_view help, Range range = {}) {
  return {.name = name, .value = std::move(list), .help = help, .range = range, .anchor = anchor_path};
}

Options fields(CastValues& cast) {
  return {{"to", choice_of(cast.to, {"float32", "int32", "uint8"}), "Whole types clamp, and drop the fraction"}};
}
Options fields(ScaleValues& scale) {
  return {{"by", one_or_list_of(scale.by_channel, &scale.by), "The factor, or one for each channel; by default 1"},
          {"offset", one_or_list_of(scale.offset_by_channel, &scale.offset), "Added after it; by default 0"}};
}
Options fields(StandardizeValues& /*standardize*/) { return {}; }
Options fields(RelativeValues& /*relative*/) { return {}; }

Options fields(BinValues& bins) { return {{"count", &bins.count, "The most for each number", at_least(1).up_to(256)}}; }

Options fields(ResizePictures& resize) {
  const Range pixels = at_least(1).up_to(16'384);
  return {{"height", &resize.height, "In pixels", pixels, true}, {"width", &resize.width, "In pixels", pixels, true}};
}

Options fields(FlipLeftRight& /*flip*/) { return {}; }
Options fields(FlipUpDown& /*flip*/) { return {}; }
Options fields(RandomCrop& crop) {
  return {{"padding", &crop.padding, "The most pixels that a picture moves each way", at_least(1).up_to(16'384)}};
}
Options fields(GaussianNoise& noise) {
  return {{"deviation", &noise.deviation, "In the units that the transforms give", float_ranges::sizes}};
}

Choice metric_types(MetricOptions::Type& type) {
  return choice_of(type, {"accuracy", "top_k", "precision", "recall", "f1", "auc", "confusion_matrix", "mse", "rmse",
                          "mae", "r2", "iou", "average_precision", "custom"});
}

Section describe(ClassWeights& weights) {
  return {
      .fields = [&weights] { return Options{{"by_label", OpenMap{&weights.by_label, nullptr}, "A factor for each"}}; },
      .kind = choice_of(weights.type, {"equal", "balanced"})};
}

Options source_fields(DataOptions& data) {
  const auto held_out = [](HeldOutRows& rows) { return one_or_list_of(rows.files, &rows.fraction); };
  return {
      {"dataset", &data.dataset, "`mnist`, `fashion_mnist`, `cifar10`, `cifar100`, or a program's own"},
      {"dir", &data.dir, "Where its files are, or go; by default, `~/.cache/knurl/NAME`"},
      {"mirror", &data.mirror, "A URL to download its files from, in place of its makers'"},
      files("train", one_or_list_of(data.train), "Files, folders or globs, in place of `dataset`"),
      files("validation", held_out(data.validation), "A fraction of `train`, or files; by default 0.1",
            float_ranges::fractions),
      files("test", held_out(data.test), "The same; by default a data set's own, or 0.1 if there is validation",
            float_ranges::fractions),
      files("labels", one_or_list_of(data.labels), "For NPY and IDX: a file of targets for each file of `train`"),
      files("validation_labels", one_or_list_of(data.validation.labels), "The same for `validation`"),
      files("test_labels", one_or_list_of(data.test.labels), "The same for `test`"),
      {"format",
       choice_of(data.format,
                 {"auto", "csv", "tsv", "lines", "jsonl", "idx", "cifar10", "cifar100", "npy", "tfrecord", "images"}),
       "For files whose names do not tell"},
      {"delimiter", &data.delimiter, "A table's; by default, what fits it"},
      {"decimal", choice_of(data.decimal, {"auto", "point", "comma"}), "A table's decimal mark"},
      {"columns", list_of(data.columns), "The names, for a table that has no header"},
      {"shape", list_of(data.shape), "Of a feature that is stored flat", at_least(1).up_to(supervised::most_elements)},
      {"stream", choice_of(data.stream, {"auto", "always", "never"}),
       "Whether the rows stay on disk, and not in memory"},
      {"shuffle_buffer", &data.shuffle_buffer,
       "Makes a stream mix only so many rows at a time, and use no temporary file", at_least(1).up_to(1e9)},
  };
}

Options column_fields(DataOptions& data) {
  return {
      {"features", one_or_list_of(data.features), "The input columns; by default, all but the targets"},
      {"ignore", one_or_list_of(data.ignore), "Columns to leave out of that default"},
      {"categories", one_or_list_of(data.categories), "Columns whose numbers are names"},
      {"target", one_or_list_of(data.target), "By default, the column named `label`, `target` or `class`"},
      {"classes", one_or_list_of(data.class_names, &data.classes),
       "How many, or their names in order; by default, the training labels",
       at_least(2).up_to(supervised::most_classes)},
      {"class_weights", describe(data.class_weights),
       "`balanced` gives every class the same total. `by_label` maps labels to factors"},
      {"box", one_or_list_of(data.box),
       "A detector's four columns, or one of four numbers; by default `xmin`, `ymin`, `xmax`, `ymax`"},
      {"box_format", choice_of(data.box_format, {"corners", "xywh", "fractions"}), "In pixels, or corners from 0 to 1"},
      {"missing", choice_of(data.missing, {"error", "impute", "drop"}), "What a missing value does"},
      {"missing_values", one_or_list_of(data.missing_values),
       "Texts that count as an empty cell. A list replaces the default: NA, N/A, #N/A, NaN, null and ?"},
      {"letter_case", choice_of(data.letter_case, {"check", "exact", "ignore"}),
       "`check` refuses training values that differ only in case"},
      {"window", &data.window, "Makes each input of this many rows in a row", at_least(1).up_to(1 << 20)},
      {"horizon", one_or_list_of(data.horizons, &data.horizon),
       "The target is this many rows after the window's last; by default 1. A list forecasts each",
       at_least(0).up_to(1 << 20)},
      {"time", &data.time, "The column that orders a series, or `none`; by default, the first that holds dates"},
      {"series", &data.series, "The column that says which series a row belongs to; by default, each file is one"},
      {"date_order", choice_of(data.date_order, {"auto", "day_first", "month_first"}), "For dates such as 01/02/2024"},
      defaulted(data.transforms,
                {"transforms", one_or_list_of(data.transforms),
                 "Applied in order, to every split and in prediction; by default, what suits the data"}),
      {"augment", one_or_list_of(data.augment), "Random changes, in training only"},
  };
}

void check(const DataOptions& data) {
  if (data.dataset.empty() && data.train.empty()) {
    throw OptionError("", "names no data; expected train, with a file or folder, or a dataset, such as mnist");
  }
  const double held_out = data.validation.fraction.value_or(data.validation.files.empty() ? usual_validation : 0) +
                          data.test.fraction.value_or(0);
  if (held_out >= 1) {
    throw OptionError("test", fmt::format("with validation, it holds out {:.6g}; expected less than 1", held_out));
  }
  if (data.delimiter.size() > 1 || data.delimiter.find_first_of("\"\r\n") != std::string::npos) {
    throw OptionError("delimiter",
                      fmt::format("found {}; expected one character, such as \";\" or \"\\t\"", quote(data.delimiter)));
  }
  if (!data.window && (!data.time.empty() || !data.series.empty() || !data.horizons.empty())) {
    throw OptionError("window", "is missing, and time, series and a list of horizons are only for windows");
  }
  if (std::set(data.horizons.begin(), data.horizons.end()).size() < data.horizons.size() ||
      std::ranges::count(data.horizons, 0) > 0) {
    throw OptionError("horizon", "expected a list of different numbers, each at least 1");
  }
  if (!data.features.empty() && !data.ignore.empty()) {
    throw OptionError("ignore", "has no effect beside features, which lists every input; remove one");
  }
}

}  // namespace

Choice describe(TaskType& task) {
  return choice_of(task, {"agent", "classifier", "regressor", "autoencoder", "detector"});
}

Section describe(DataOptions& data) {
  return {.fields = [&data] { return source_fields(data) + column_fields(data); },
          .rivals = {"dataset", "train"},
          .check = [&data] { check(data); }};
}

Section describe(DataTransform& transform) {
  const auto fields_of = [](auto& kind) {
    return fields(kind) + Options{{"features", one_or_list_of(kind.features), "By default, all that it suits"}};
  };
  return {.fields = [&transform, fields_of] { return std::visit(fields_of, transform); },
          .kind = choice_of(transform, {"cast", "scale", "standardize", "resize", "bins", "relative"}),
          .kind_key = ""};
}

Section describe(Augmentation& augmentation) {
  return {.fields = [&augmentation] { return std::visit([](auto& kind) { return fields(kind); }, augmentation); },
          .kind = choice_of(augmentation, {"flip_left_right", "flip_up_down", "crop", "noise"}),
          .kind_key = ""};
}

Section describe(MetricOptions& metric) {
  const auto fields_of = [&metric] {
    using enum MetricOptions::Type;
    Options all;
    if (metric.type == top_k) {
      all.push_back({"k", &metric.k, "The label must be among this many likeliest", at_least(1)});
    }
    if (metric.type == precision || metric.type == recall || metric.type == f1) {
      all.push_back({"average", choice_of(metric.average, {"auto", "macro", "micro", "weighted"}),
                     "`auto` scores the second of two classes, and is otherwise `macro`"});
    }
    if (metric.type == custom) all.push_back({"use", &metric.use, "Its name among a program's own metrics", {}, true});
    if (metric.type != confusion_matrix) all.push_back({"name", &metric.name, "In results; by default, its kind"});
    return all;
  };
  return {.fields = fields_of, .kind = metric_types(metric.type), .kind_key = ""};
}

Section describe(ObjectiveOptions& objective) {
  return {.fields = [&objective] {
    return Options{
        {"name", &objective.name, "It is logged as `loss/NAME`"},
        {"target", &objective.target, "A column, `box`, or `input` to reconstruct; by default, the task's target"},
        {"output", &objective.output, "The layer to compare with it; by default, a part of the head"},
        {"loss", describe(objective.loss), "As `loss`, which is the default for the task's target"},
        {"weight", &objective.weight, "Multiplies its loss", float_ranges::rates},
        {"optimizer", optional_section(objective.optimizer), "As `optimizer`, for a step of its own"},
        {"layers", one_or_list_of(objective.layers), "The only layers that it trains, in a step of its own"}};
  }};
}

std::string_view name_of(TaskType task) { return describe(task).names.at(static_cast<std::size_t>(task)); }

std::string_view name_of(DataSplit split) {
  return std::array{"train", "validation", "test"}.at(static_cast<std::size_t>(split));
}

std::string_view name_of(MetricOptions::Type metric) {
  return metric_types(metric).names.at(static_cast<std::size_t>(metric));
}

}  // namespace knurl
