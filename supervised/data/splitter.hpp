// Deals rows to the splits as they pass, in exact numbers, holding nothing for each row.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/random.hpp"
#include "supervised/data/encoding.hpp"

namespace knurl::supervised {

/// A class, and what earlier models have had of its rows.
using Stratum = std::pair<std::string, Exposure>;
/// The rows of each.
using Strata = std::map<Stratum, std::size_t>;

/// A copy goes on from the same row.
class Splitter {
 public:
  /// It gives every row to one split.
  explicit Splitter(DataSplit only) : only_(only) {}
  /// Each class is shared out in the same proportions, and keeps a row for training. Throws OptionError if a split
  /// would be empty.
  Splitter(const Strata& strata, const SplitRecord& record, bool in_time_order);

  /// Cuts every series at the same two times, which are the quantiles of all the rows' `times`.
  Splitter(std::vector<double> times, const SplitRecord& record);

  [[nodiscard]] bool cuts_by_time() const { return cuts_.has_value(); }
  [[nodiscard]] DataSplit at(double time, Exposure exposure) const;
  [[nodiscard]] std::size_t strata() const { return left_.size(); }
  /// Returns nothing for a row that was not counted.
  [[nodiscard]] std::optional<DataSplit> next(const Stratum& stratum);

 private:
  void share_out(DataSplit split, const SplitRecord& record, std::vector<std::size_t> sizes);

  DataSplit only_ = DataSplit::train;
  bool in_time_order_ = false;
  /// Where validation and test begin.
  std::optional<std::array<double, 2>> cuts_;
  Random random_{0, ""};
  std::shared_ptr<const Strata> places_;
  /// For each class, the rows that each split has yet to get.
  std::vector<std::array<std::size_t, 3>> left_;
};

}  // namespace knurl::supervised
