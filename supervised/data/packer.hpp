// From a cursor's row to packed numbers.
#pragma once

#include <array>
#include <map>

#include "supervised/data/cursor.hpp"

namespace knurl::supervised {

class Packer {
 public:
  explicit Packer(Cursor& cursor) : cursor_(cursor) {}

  /// A missing number is carried forward from the row `before`, if there is one.
  void pack_features(float* packed, const float* before = nullptr);
  /// After that row's features.
  void pack_truths(float* packed);

  /// The width and height that the last picture had before any resizing.
  [[nodiscard]] std::array<double, 2> picture_size() const { return picture_size_; }
  /// Says how many values it imputed, and how many categories it did not know.
  void report(const LoadCallbacks& callbacks) const;

 private:
  float* pack(std::size_t field, float* packed, const float* before = nullptr);
  [[nodiscard]] double stand_in(std::size_t field, std::size_t channel);
  [[nodiscard]] float place_of(std::size_t field);
  void check_value(std::size_t field, double value) const;
  void scale_box(std::size_t field, std::span<float, 4> box) const;

  Cursor& cursor_;
  std::array<double, 2> picture_size_{};
  /// By field.
  std::map<std::size_t, std::size_t> imputed_;
  /// By field: how many, and the first.
  std::map<std::size_t, std::pair<std::size_t, std::string>> unknown_;
};

/// The place of a row's label among a field's values, if it has one.
[[nodiscard]] std::optional<std::size_t> find_label(const Field& field, const std::string& label,
                                                    const DataOptions& options);

/// A category of its own if a training row was blank, and otherwise the commonest.
[[nodiscard]] std::size_t place_of_blank(const Field& field);

}  // namespace knurl::supervised
