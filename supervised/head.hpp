// What a net's outputs mean, for each task.
#pragma once

#include <algorithm>

#include "nets/estimator.hpp"
#include "supervised/data/batch.hpp"
#include "supervised/recipe.hpp"

namespace knurl::supervised {

/// The net's first outputs answer the task. A detector's box comes next.
struct Head {
  /// Of `classes` one is right, and of `flags` any number.
  enum class Kind : std::uint8_t { classes, flags, values, reconstruction };

  Kind kind;
  /// The classes, the flags or the values.
  std::vector<std::string> names{};
  /// One for each name, but for two classes under a sigmoid.
  std::size_t outputs = 0;
  bool has_sigmoid = false;
  bool has_box = false;

  [[nodiscard]] bool has_classes() const { return kind == Kind::classes || kind == Kind::flags; }

  /// One row's outputs as probabilities, or as values in their own units; then any box, as corners from 0 to 1. A
  /// reconstruction stays in the units of the net's inputs.
  void read(std::span<const float> net_outputs, const Batch& batch, std::size_t row, const Encoding& encoding,
            std::vector<double>& answer) const;
  /// The answer that needs no model: the training rows' majority or mean, or a window's last value.
  void read_baseline(const Batch& batch, std::size_t row, const Encoding& encoding, std::vector<double>& answer) const;
  /// Which of those, in words. Empty if the task has none.
  [[nodiscard]] std::string baseline_name(const Encoding& encoding) const;
  /// The right answer, in the same form.
  void read_truth(const Batch& batch, std::size_t row, const Encoding& encoding, std::vector<double>& answer) const;
};

/// A net, its objectives, and the meaning of its outputs.
struct Design {
  Head head;
  /// Its schedules may still count epochs.
  EstimatorSpec spec{};
  /// One for each term.
  std::vector<Goal> goals{};
  /// Whether each term is logged by its name.
  bool names_terms = false;
};

/// Throws OptionError.
[[nodiscard]] Design design(const Recipe& recipe, const Encoding& encoding);

[[nodiscard]] inline std::size_t largest_of(std::span<const double> values) {
  return static_cast<std::size_t>(std::ranges::max_element(values) - values.begin());
}

}  // namespace knurl::supervised
