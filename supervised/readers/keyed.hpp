// A source whose rows each list their own keys, any of which may be absent.
#pragma once

#include <deque>
#include <set>

#include "supervised/readers/source.hpp"

namespace knurl::supervised {

/// Its columns are the keys of its first rows.
class KeyedSource : public Source {
 public:
  bool next() final;

 protected:
  /// For the end of a constructor. It reads ahead, further if an expected column has not appeared.
  void find_columns(const std::vector<std::string>& expected);

  /// Of the row that the cells show, counting from 1.
  [[nodiscard]] std::size_t position() const { return position_; }

  /// A key and its value. Text is in `text`, and numbers in `numbers`.
  struct Entry {
    Cell::Kind kind = Cell::Kind::missing;
    std::string text{};
    std::vector<double> numbers{};
    Shape shape{};
  };
  using Entries = std::map<std::string, Entry>;

  /// Reads the next row, and adds to `position` the lines or records that it passes. Returns false at the end.
  virtual bool read(Entries& row, std::size_t& position) = 0;

 private:
  bool read_one();

  std::deque<std::pair<std::size_t, Entries>> ahead_;
  Entries row_;
  std::size_t position_ = 0;
  std::size_t read_to_ = 0;
  std::set<std::string> late_keys_;
};

}  // namespace knurl::supervised
