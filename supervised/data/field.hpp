// One column as a model knows it, and all that it learned about it from the training rows.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "knurl/core/array.hpp"
#include "knurl/supervised/options.hpp"

namespace knurl::supervised {

/// The values of a category, in order.
class Vocabulary {
 public:
  Vocabulary() = default;
  explicit Vocabulary(std::vector<std::string> values);

  [[nodiscard]] const std::vector<std::string>& values() const { return values_; }
  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] std::optional<std::size_t> find(const std::string& value, bool ignores_case) const;

 private:
  std::vector<std::string> values_;
  std::unordered_map<std::string, std::size_t> exact_;
  /// By `text_key`, with case and without.
  std::array<std::unordered_map<std::string, std::size_t>, 2> by_key_;
};

/// An input that is (x - center) * gain, kept within limits, of one of a field's numbers.
struct Ramp {
  std::size_t source;
  float center;
  float gain;
  float low;
  float high;
};

/// A row is first packed: a category as its place, and an array as it was read, so that bytes can be kept as bytes. It
/// is expanded, to what the net sees, as it joins a batch.
struct Field {
  /// An `extra` is an objective's own target.
  enum class Role : std::uint8_t { feature, target, box, extra };
  /// A `picture` is an array that is read from the file that a word names, and a `date` one of calendar features.
  enum class Kind : std::uint8_t { number, category, array, picture, date };

  std::string name;
  Role role = Role::feature;
  Kind kind = Kind::number;
  Shape shape{1};
  bool is_bytes = false;
  /// Each number is 0 or 1.
  bool is_flag = false;
  /// For an embedding, how many ids there are. A category's id is its place plus 1, and 0 if it is unknown.
  std::optional<std::size_t> ids{};
  Vocabulary vocabulary{};
  /// The data holds each value's place, not its name.
  bool is_numbered = false;
  /// Training rows with each value.
  std::vector<double> counts{};
  /// For each channel, the last axis: the mean as it was read, which stands in for a missing value.
  std::vector<double> fill{};
  /// Likewise, what `standardize` takes away and divides by.
  std::vector<double> mean{};
  std::vector<double> deviation{};
  /// The steps that change its values, to tell whether another model's statistics would suit them.
  std::string steps_text{};
  /// What `bins` makes of it: each number standardized, and then their bins.
  std::vector<Ramp> ramps{};
  /// It has one more input, which is 1 where it is missing. It is then packed as NaN.
  bool marks_missing = false;
  /// `relative` never divides a window by less.
  double least_scale = 0;
  /// For a target with several horizons, its own.
  std::size_t horizon = 0;

  /// From the config, and so not saved.
  std::vector<DataTransform> steps{};

  [[nodiscard]] bool is_array() const { return kind != Kind::number && kind != Kind::category; }
  template <class Step>
  [[nodiscard]] const Step* step() const {
    const auto found = std::ranges::find_if(steps, [](auto& one) { return std::holds_alternative<Step>(one); });
    return found == steps.end() ? nullptr : &std::get<Step>(*found);
  }
  [[nodiscard]] std::size_t packed_size() const;
  [[nodiscard]] std::size_t expanded_size() const;
  /// A name for each expanded number.
  [[nodiscard]] std::vector<std::string> expanded_names() const;

  /// Applies the steps. Until there is a `mean`, it stops at `standardize`. `expand` makes the bins.
  template <class Number>
  void transform(std::span<Number> values) const;
  /// Returns the end of what it wrote.
  float* expand(const float* packed, float* expanded) const;
  /// Back to the data's own units. Returns the end of what it changed.
  double* restore(double* expanded) const;
};

[[nodiscard]] inline std::size_t channels_of(const ScaleValues& scale) {
  return std::max({scale.by_channel.size(), scale.offset_by_channel.size(), std::size_t{1}});
}

/// The factor and the offset.
[[nodiscard]] inline std::pair<double, double> scaling_of(const ScaleValues& scale, std::size_t channel) {
  return {scale.by_channel.empty() ? scale.by : scale.by_channel[channel],
          scale.offset_by_channel.empty() ? scale.offset : scale.offset_by_channel[channel]};
}

}  // namespace knurl::supervised
