// What a field of numbers learns from the training rows.
#pragma once

#include <cmath>

#include "core/random.hpp"
#include "supervised/data/cursor.hpp"

namespace knurl::supervised {

class NumberTally {
 public:
  NumberTally(const Field& field, const DataOptions& data);

  /// Returns the sum of the row's values, if they are flags.
  double add(Cursor& cursor, std::size_t index);
  void finish(Field& field);

 private:
  /// Sums of the distances from the first value, which stay exact where the values are large and close.
  struct Moments {
    double origin = 0;
    double count = 0;
    double sum = 0;
    double squares = 0;
    double least = INFINITY;
    double most = -INFINITY;

    void add(double value);
    [[nodiscard]] double mean() const { return count > 0 ? origin + sum / count : 0; }
    /// 1 for a constant, which is then only centred.
    [[nodiscard]] double deviation() const;
  };

  template <class Number>
  double add(const Field& field, std::span<Number> values);
  void sample(const auto& row);
  void add_ramps(Field& field, std::size_t bins) const;

  bool needs_fill_;
  std::vector<Moments> as_read_;
  std::vector<Moments> transformed_;
  double largest_ = 0;
  /// For quantiles: an even sample of the rows for `bins`, or of the changes for `relative`.
  std::vector<float> sample_;
  std::size_t offered_ = 0;
  Random random_{0, "quantiles"};
  /// Of each series.
  std::map<std::string, double> last_;
};

}  // namespace knurl::supervised
