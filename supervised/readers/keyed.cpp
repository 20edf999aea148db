#include "supervised/readers/keyed.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/option.hpp"
#include "supervised/readers/limits.hpp"

namespace knurl::supervised {

bool KeyedSource::read_one() {
  Entries row;
  position_ = read_to_;
  const bool found = read(row, position_);
  read_to_ = position_;
  if (found) ahead_.emplace_back(position_, std::move(row));
  return found;
}

void KeyedSource::find_columns(const std::vector<std::string>& expected) {
  constexpr std::size_t least_rows = 100;
  constexpr std::size_t most_bytes = 8 << 20;
  std::set<std::string> keys;
  const auto lacks_one = [&] {
    return std::ranges::any_of(expected, [&](const std::string& name) { return !keys.contains(name); });
  };
  std::size_t bytes = 0;
  while (bytes < most_bytes && (ahead_.size() < least_rows || lacks_one()) && read_one()) {
    bytes += sizeof(Entries);
    for (const auto& [key, entry] : ahead_.back().second) {
      keys.insert(key);
      bytes += sizeof(Entry) + key.size() + entry.text.size() + entry.numbers.size() * sizeof(double);
    }
    if (keys.size() > most_columns) throw error(fmt::format("found more than the limit of {} keys", most_columns));
  }
  if (keys.empty()) throw error("found no values");
  columns.assign(keys.begin(), keys.end());
  cells.resize(columns.size());
}

bool KeyedSource::next() {
  if (ahead_.empty() && !read_one()) return false;
  std::tie(position_, row_) = std::move(ahead_.front());
  ahead_.pop_front();
  for (Cell& cell : cells) cell.kind = Cell::Kind::missing;
  for (const auto& [key, entry] : row_) {
    const auto column = std::ranges::lower_bound(columns, key);
    if (column != columns.end() && *column == key) {
      const double number = entry.kind == Cell::Kind::number ? entry.numbers.front() : 0;
      cells[static_cast<std::size_t>(column - columns.begin())] = {entry.kind, entry.text, number, entry.numbers,
                                                                   entry.shape};
    } else if (late_keys_.size() < 10 && late_keys_.insert(key).second) {
      notes.push_back(fmt::format("{}: {} is in none of the first rows, and is not read", place(), quote(key)));
    }
  }
  return true;
}

}  // namespace knurl::supervised
