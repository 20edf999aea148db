// A config's `matrix`: the values that a sweep tries, and where each goes.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "runners/config/config.hpp"

namespace knurl::config {

inline constexpr std::size_t most_members = 10'000;

struct Axis {
  std::string key;
  Place place;
  std::vector<Node> values{};
  /// Otherwise it is only a name for placeholders.
  bool is_setting = true;
};

class Matrix {
 public:
  /// An override of an axis's own key gives that axis one value. Throws InputError.
  Matrix(const std::filesystem::path& file, const std::vector<std::string>& overrides);

  /// In the order written. None if it has no matrix.
  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  [[nodiscard]] const Place& place() const { return matrix_.place; }
  /// Its `sweep` section.
  [[nodiscard]] const Node& sweep() const { return sweep_; }

  /// The config with one value of each axis.
  [[nodiscard]] Config member(std::span<const std::size_t> choices) const;

 private:
  void override_matrix(const std::string& text);
  void override_config(const std::string& text);
  void match_placeholders();

  Node tree_;
  Node matrix_;
  Node sweep_;
  std::vector<Axis> axes_;
  /// Of something inside an axis's values.
  std::vector<std::string> late_overrides_;
};

/// A value, on one line.
[[nodiscard]] std::string text_of(const Node& value);

}  // namespace knurl::config
