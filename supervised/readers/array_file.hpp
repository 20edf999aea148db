// An NPY or IDX file, a row at a time.
#pragma once

#include "supervised/readers/bytes.hpp"
#include "supervised/readers/source.hpp"

namespace knurl::supervised {

class ArrayFile {
 public:
  ArrayFile(const std::filesystem::path& file, DataOptions::Format format);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] const Shape& row_shape() const { return row_shape_; }
  [[nodiscard]] bool holds_text() const { return kind_ == 'U' || kind_ == 'S'; }
  [[nodiscard]] const ByteReader& file() const { return in_; }

  /// Reads the next of `rows()`. It is a number or a word if it has one element.
  void read(Cell& cell);
  /// After the last row.
  void check_end();

 private:
  Shape read_idx_header();
  Shape read_npy_header();
  [[nodiscard]] std::string_view take_row();
  [[nodiscard]] double number_at(std::string_view bytes) const;

  ByteReader in_;
  /// As NumPy has it: f, i, u, b, U or S.
  char kind_ = 'u';
  std::size_t element_bytes_ = 1;
  bool is_big_endian_ = false;
  bool is_by_column_ = false;
  std::size_t rows_ = 0;
  Shape row_shape_;
  std::size_t elements_ = 1;
  std::size_t rows_read_ = 0;
  std::string gathered_;
  std::vector<double> numbers_;
};

}  // namespace knurl::supervised
