// Columns of the input that are copied beside the predictions, such as an id.
#pragma once

#include "knurl/core/setting.hpp"
#include "supervised/readers/source.hpp"

namespace knurl {

class CarriedColumns {
 public:
  /// Returns its place. An input may be a pipe, so only a row can show that it has no such column; the error then
  /// offers `alternatives` too.
  std::size_t add(std::string name, std::vector<std::string> alternatives);

  void clear_rows() { values_.clear(); }
  void add_row(const supervised::Source& source);
  [[nodiscard]] const Setting& at(std::size_t row, std::size_t place) const {
    return values_.at(row * names_.size() + place);
  }

 private:
  std::vector<std::string> names_;
  std::vector<std::string> alternatives_;
  std::vector<Setting> values_;
};

}  // namespace knurl
