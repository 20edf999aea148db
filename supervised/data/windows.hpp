// Examples from the latest rows of each series.
#pragma once

#include <deque>
#include <map>

#include "supervised/data/encoding.hpp"
#include "supervised/data/packer.hpp"

namespace knurl::supervised {

class Windows {
 public:
  /// An example's targets lie `horizon` rows after its window, unless they have horizons of their own. A cursor that
  /// predicts has no targets, and its window ends at its row.
  Windows(const Encoding& encoding, const Cursor& cursor, std::size_t horizon);

  /// Takes the cursor's row, and returns whether that completes an example. An example is in the split of its targets.
  /// It may look back into an earlier split, but not across a dropped row or the start of a file.
  bool add(Packer& packer, DataSplit split, std::span<float> example);

 private:
  struct Row {
    std::vector<float> values;
    DataSplit split;
    bool has_truths;
  };

  struct Series {
    std::deque<Row> rows;
    std::optional<double> time;
  };

  void check_time(Series& series);
  [[nodiscard]] bool lacks_a_target() const;

  const Encoding& encoding_;
  const Cursor& cursor_;
  std::size_t features_;
  /// Of each truth, the row that has it.
  std::vector<std::size_t> places_;
  std::size_t nearest_;
  std::size_t farthest_;
  std::map<std::string, Series> series_;
  std::size_t rows_ = 0;
  std::size_t repeats_ = 0;
};

}  // namespace knurl::supervised
