// How rows of data become rows of numbers. Every checkpoint holds it.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "nets/plan.hpp"
#include "supervised/data/field.hpp"
#include "supervised/data/seen_rows.hpp"
#include "supervised/readers/source.hpp"

namespace knurl::supervised {

/// What repeats a split.
struct SplitRecord {
  std::int64_t seed = 0;
  /// Of `data.train`, by DataSplit. Training's is not used.
  std::array<double, 3> fractions{};
  std::size_t rows = 0;
  /// Of their values, in order.
  std::uint64_t hash = 0;
  /// It holds out no row that the first so many of the encoding's `seen` have.
  std::size_t avoided = 0;
};

/// A target whose own column is among a window's features. Its last value, in the target's units, is the feature's
/// times `gain`, plus `shift`.
struct Anchor {
  /// Among the expanded targets, and among one step's inputs.
  std::size_t output;
  std::size_t input;
  double gain;
  double shift;
  /// The net gives the change from that value.
  bool is_relative;
};

/// An input that `relative` changes.
struct RelativeInput {
  std::size_t input;
  float least_scale;
  /// A change from the last step is 0 at that step, so there a column that is no target shows its level.
  bool keeps_level;
};

inline constexpr float most_level = 3;

/// A packed example is the features of each step, and then the other fields, with a box as corners from 0 to 1.
struct Encoding {
  /// In the order of their roles.
  std::vector<Field> fields{};
  /// 0 for none.
  std::size_t window = 0;
  /// A target's rows each have a single 1.
  bool is_one_hot = false;
  SplitRecord split{};
  /// That of the run folder that it was first made for. Data is read as it was then.
  int format = 3;
  /// By the models that it started from, and last by itself. They are not in its text, which an export has.
  std::vector<SeenRows> seen{};
  // As a ReadRequest has them.
  std::string time{};
  std::string series{};
  bool is_day_first = false;
  bool skips_totals = false;

  [[nodiscard]] std::span<const Field> with(Field::Role role) const;
  [[nodiscard]] std::span<const Field> features() const { return with(Field::Role::feature); }
  [[nodiscard]] std::span<const Field> truths() const { return std::span(fields).subspan(features().size()); }
  [[nodiscard]] std::size_t steps() const { return std::max<std::size_t>(window, 1); }
  [[nodiscard]] std::size_t packed_inputs() const;
  [[nodiscard]] std::size_t packed_example() const;
  [[nodiscard]] NetInput net_input() const;
  [[nodiscard]] ReadRequest request(const DataOptions& options) const;
  [[nodiscard]] std::vector<Anchor> anchors() const;
  [[nodiscard]] std::vector<RelativeInput> relative_inputs() const;

  /// Gives each field its steps. Throws OptionError for a transform that suits none.
  void bind(const std::vector<DataTransform>& transforms);
};

[[nodiscard]] std::size_t packed_size(std::span<const Field> fields);
[[nodiscard]] std::size_t expanded_size(std::span<const Field> fields);

/// As JSON.
[[nodiscard]] std::string to_text(const Encoding& encoding);
/// Throws InputError if it is damaged. It is not yet bound.
[[nodiscard]] Encoding encoding_from(const std::string& text);

}  // namespace knurl::supervised
