#include "runners/predict/carried.hpp"

#include <fmt/format.h>

#include "core/words.hpp"

namespace knurl {

std::size_t CarriedColumns::add(std::string name, std::vector<std::string> alternatives) {
  names_.push_back(std::move(name));
  alternatives_ = std::move(alternatives);
  return names_.size() - 1;
}

void CarriedColumns::add_row(const supervised::Source& source) {
  using enum supervised::Cell::Kind;
  for (const std::string& name : names_) {
    const std::optional<std::size_t> place = supervised::find_column(source.columns, name);
    if (!place) {
      alternatives_.insert(alternatives_.end(), source.columns.begin(), source.columns.end());
      throw InputError(fmt::format("--outputs: found {}, which is no output, layer or column of the input; {}",
                                   quote(name), suggest_among(name, alternatives_)));
    }
    const supervised::Cell& cell = source.cells[*place];
    if (cell.kind == array || cell.kind == bytes) {
      throw source.error(fmt::format("column {} holds several values, so --outputs cannot copy it", quote(name)));
    }
    // As text, with every digit: an id is no float32.
    values_.emplace_back(cell.kind == number ? fmt::to_string(cell.number)
                                             : std::string(cell.kind == word ? cell.text : ""));
  }
}

}  // namespace knurl
