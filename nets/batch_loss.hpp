// The loss of a batch of outputs, and its gradient.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "knurl/core/array.hpp"
#include "nets/loss.hpp"
#include "nets/matrix.hpp"

namespace knurl {

/// One named loss, on some of the net's outputs.
struct Term {
  std::string name;
  Loss loss;
  std::size_t offset;
  std::size_t width;
  double weight = 1;
  /// Its own, whose schedule counts updates. Otherwise it has the estimator's.
  std::optional<OptimizerOptions> optimizer{};
  /// Empty, or for each layer whether this term may train it.
  std::vector<bool> layers{};

  /// Such a term takes a step of its own. The others are summed, and take one together.
  [[nodiscard]] bool stands_alone() const { return optimizer || !layers.empty(); }
};

struct Targets {
  /// float32. For each row of inputs: each term's targets in turn, or those of its column if there are `columns`.
  ArrayView values;
  /// int32, or empty: for each row, the one column that its values are for.
  ArrayView columns{};
  /// With `columns`: empty, or a factor for each row's loss.
  std::span<const float> weights{};
  /// These rows' share of those that the team fits on.
  float share = 1;
  /// In place of inputs and values: the numbers of rows that the estimator holds.
  std::span<const std::int64_t> held{};
};

class BatchLoss {
 public:
  BatchLoss(std::span<const Term> terms, std::size_t column_width, std::size_t most_rows, std::size_t outputs);

  /// Returns the weighted sum of the terms' means, and writes its gradient into `gradient`, which begins as zeros.
  double compare(Matrix out, const Targets& targets, Matrix gradient);

  // Of the last comparison, as Estimator describes them.
  std::vector<float> errors;
  std::vector<double> term_losses;

 private:
  template <class Kind>
  double compare_columns(const Kind& loss, Matrix out, const Targets& targets, Matrix gradient);
  double compare_wide_columns(Matrix out, const Targets& targets, Matrix gradient);
  double compare_rows(Matrix out, std::span<const float> wanted, Matrix gradient);
  /// Where a row's column begins, and the row's weight.
  [[nodiscard]] std::pair<std::size_t, float> choice_in(const Targets& targets, std::size_t row, Matrix out) const;

  std::span<const Term> terms_;
  std::size_t column_width_;
  std::vector<float> slopes_;
};

}  // namespace knurl
