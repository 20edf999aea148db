#include "nets/batch_loss.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "knurl/core/error.hpp"

namespace knurl {

BatchLoss::BatchLoss(std::span<const Term> terms, std::size_t column_width, std::size_t most_rows, std::size_t outputs)
    : errors(most_rows), term_losses(terms.size()), terms_(terms), column_width_(column_width), slopes_(outputs) {}

template <class Kind>
double BatchLoss::compare_columns(const Kind& loss, Matrix out, const Targets& targets, Matrix gradient) {
  if constexpr (requires { loss_at(loss, 0.0F); }) {
    const std::span<const float> wanted = targets.values.as<float>();
    const float share = 1 / static_cast<float>(out.rows);
    double sum = 0;
    for (std::size_t row = 0; row < out.rows; ++row) {
      const auto [column, weight] = choice_in(targets, row, out);
      const float error = out.row(row)[column] - wanted[row];
      const LossAt at = loss_at(loss, error);
      gradient.row(row)[column] = at.slope * share * weight;
      sum += at.value * weight;
      errors[row] = std::abs(error);
    }
    return term_losses[0] = sum / static_cast<double>(out.rows);
  }
  throw InputError("only a regression loss takes columns");
}

double BatchLoss::compare(Matrix out, const Targets& targets, Matrix gradient) {
  if (targets.columns.size() == 0) return compare_rows(out, targets.values.as<float>(), gradient);
  if (column_width_ > 1) return compare_wide_columns(out, targets, gradient);
  return std::visit([&](const auto& loss) { return compare_columns(loss, out, targets, gradient); },
                    terms_.front().loss.options);
}

double BatchLoss::compare_wide_columns(Matrix out, const Targets& targets, Matrix gradient) {
  const std::size_t width = column_width_;
  double sum = 0;
  for (std::size_t row = 0; row < out.rows; ++row) {
    const auto [first, weight] = choice_in(targets, row, out);
    const std::span slopes(gradient.row(row) + first, width);
    const double loss = terms_.front().loss({out.row(row) + first, width},
                                            targets.values.as<float>().subspan(row * width, width), slopes);
    for (float& slope : slopes) slope *= weight / static_cast<float>(out.rows);
    sum += loss * weight;
    errors[row] = static_cast<float>(loss);
  }
  return term_losses[0] = sum / static_cast<double>(out.rows);
}

double BatchLoss::compare_rows(Matrix out, std::span<const float> wanted, Matrix gradient) {
  std::ranges::fill(term_losses, 0.0);
  double total = 0;
  for (std::size_t row = 0; row < out.rows; ++row) {
    for (std::size_t index = 0; index < terms_.size(); ++index) {
      const Term& term = terms_[index];
      const std::span<const float> outputs(out.row(row) + term.offset, term.width);
      const std::span slopes = std::span(slopes_).first(term.width);
      const double share = term.loss(outputs, wanted.first(term.width), slopes) / static_cast<double>(out.rows);
      term_losses[index] += share;
      total += term.weight * share;
      const auto scale = static_cast<float>(term.weight / static_cast<double>(out.rows));
      float distance = 0;
      for (std::size_t i = 0; i < term.width; ++i) {
        gradient.row(row)[term.offset + i] += slopes[i] * scale;
        distance += std::abs(outputs[i] - wanted[i]);
      }
      if (index == 0) errors[row] = distance / static_cast<float>(term.width);
      wanted = wanted.subspan(term.width);
    }
  }
  return total;
}

inline std::pair<std::size_t, float> BatchLoss::choice_in(const Targets& targets, std::size_t row, Matrix out) const {
  const std::int32_t column = targets.columns.as<std::int32_t>()[row];
  if (column < 0 || (static_cast<std::size_t>(column) + 1) * column_width_ > out.columns) {
    throw InputError(fmt::format("expected a column below {}, got {}", out.columns / column_width_, column));
  }
  return {static_cast<std::size_t>(column) * column_width_, targets.weights.empty() ? 1 : targets.weights[row]};
}

}  // namespace knurl
