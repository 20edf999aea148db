#include "supervised/readers/array_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "core/halves.hpp"
#include "core/option.hpp"
#include "supervised/readers/limits.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::supervised {
namespace {

constexpr std::size_t most_header_bytes = 1 << 16;
/// A Fortran-ordered file spreads each row over its whole length, and so is read at once.
constexpr double most_by_column_bytes = 1 << 30;

std::uint64_t bits_of(std::string_view bytes, bool is_big_endian) {
  std::uint64_t bits = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bits = bits << 8 | static_cast<unsigned char>(bytes[is_big_endian ? i : bytes.size() - 1 - i]);
  }
  return bits;
}

/// What follows `'key':` in the Python dict that is an NPY header.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t at = header.find_first_not_of(' ', header.find(':', header.find(key)) + 1);
  return header.find(key) == std::string_view::npos || at == std::string_view::npos ? "" : header.substr(at);
}

std::optional<std::size_t> take_count(std::string_view& text) {
  std::size_t count = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), count);
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return failure == std::errc() ? std::optional(count) : std::nullopt;
}

}  // namespace

ArrayFile::ArrayFile(const std::filesystem::path& file, DataOptions::Format format) : in_(file) {
  const Shape shape = format == DataOptions::Format::npy ? read_npy_header() : read_idx_header();
  if (shape.empty()) throw in_.error("it holds one number; expected rows");
  rows_ = shape.front();
  row_shape_.assign(shape.begin() + 1, shape.end());
  try {
    elements_ = checked_elements(row_shape_);
  } catch (const InputError& problem) {
    throw in_.error(problem.what());
  }
  if (holds_text() && elements_ > 1) throw in_.error("it holds several texts in a row; expected numbers, or one label");
  is_by_column_ = is_by_column_ && elements_ > 1;
  if (is_by_column_ &&
      static_cast<double>(rows_) * static_cast<double>(elements_ * element_bytes_) > most_by_column_bytes) {
    throw in_.error("it is in Fortran order, for which the limit is 1 GiB; save numpy.ascontiguousarray of it");
  }
}

Shape ArrayFile::read_idx_header() {
  const std::string_view magic = in_.take(4, "its header");
  const std::size_t type = std::string_view("\x08\x09\x0b\x0c\x0d\x0e").find(magic[2]);
  if (magic[0] != 0 || magic[1] != 0 || type == std::string_view::npos) throw in_.error("it is no IDX file");
  kind_ = std::string_view("uiiiff")[type];
  element_bytes_ = std::array<std::size_t, 6>{1, 1, 2, 4, 4, 8}[type];
  is_big_endian_ = true;
  Shape shape(static_cast<unsigned char>(magic[3]));
  for (std::size_t& extent : shape) extent = bits_of(in_.take(4, "its header"), true);
  return shape;
}

Shape ArrayFile::read_npy_header() {
  const std::string_view magic = in_.take(8, "its header");
  if (!magic.starts_with("\x93NUMPY") || magic[6] < 1 || magic[6] > 3) throw in_.error("it is no NPY file");
  const std::size_t length = bits_of(in_.take(magic[6] == 1 ? 2 : 4, "its header"), false);
  if (length > most_header_bytes) {
    throw in_.error(fmt::format("its header claims {} bytes; the limit is {}", length, most_header_bytes));
  }
  const std::string_view header = in_.take(length, "its header");

  const std::string_view type = value_of(header, "descr");
  std::string_view size = type.substr(std::min<std::size_t>(3, type.size()));
  element_bytes_ = take_count(size).value_or(0);
  kind_ = element_bytes_ > 0 ? type[2] : '?';
  const bool is_number = std::string_view("fiub").find(kind_) != std::string_view::npos &&
                         std::has_single_bit(element_bytes_) && element_bytes_ <= 8 &&
                         (kind_ != 'f' || element_bytes_ > 1);
  if (!is_number && !(holds_text() && element_bytes_ <= most_label_bytes)) {
    throw in_.error(
        fmt::format("its type is {}; expected plain numbers or short texts", quote(type.substr(0, type.find(',')))));
  }
  if (kind_ == 'U') element_bytes_ *= sizeof(char32_t);
  is_big_endian_ = type[1] == '>';
  is_by_column_ = value_of(header, "fortran_order").starts_with("True");

  std::string_view extents = value_of(header, "shape");
  Shape shape;
  while (!extents.starts_with(')')) {
    extents.remove_prefix(std::min(extents.find_first_not_of("(, L"), extents.size()));
    if (extents.starts_with(')')) break;
    const std::optional<std::size_t> extent = take_count(extents);
    if (!extent) throw in_.error("its header has no valid shape");
    shape.push_back(*extent);
  }
  return shape;
}

std::string_view ArrayFile::take_row() {
  const std::size_t row = rows_read_++;
  const std::size_t bytes = elements_ * element_bytes_ * (is_by_column_ ? rows_ : 1);
  const std::string_view all = in_.peek(bytes);
  if (all.size() < bytes) throw in_.error(fmt::format("it is cut off in row {} of {}", rows_read_, rows_));
  if (!is_by_column_ || rows_read_ == rows_) in_.skip(bytes);
  if (!is_by_column_) return all.substr(0, bytes);

  gathered_.clear();
  for (std::size_t element = 0; element < elements_; ++element) {
    std::size_t place = 0;
    for (std::size_t axis = row_shape_.size(), rest = element; axis-- > 0; rest /= row_shape_[axis]) {
      place = place * row_shape_[axis] + rest % row_shape_[axis];
    }
    gathered_ += all.substr((place * rows_ + row) * element_bytes_, element_bytes_);
  }
  return gathered_;
}

double ArrayFile::number_at(std::string_view bytes) const {
  const std::uint64_t bits = bits_of(bytes.substr(0, element_bytes_), is_big_endian_);
  if (kind_ == 'f') {
    return element_bytes_ == 8   ? std::bit_cast<double>(bits)
           : element_bytes_ == 4 ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                                 : from_float16(static_cast<std::uint16_t>(bits));
  }
  const std::size_t spare = 64 - 8 * element_bytes_;
  return kind_ == 'i' ? static_cast<double>(static_cast<std::int64_t>(bits << spare) >> spare)
                      : static_cast<double>(bits);
}

void ArrayFile::read(Cell& cell) {
  const std::string_view row = take_row();
  if (holds_text()) {
    std::u32string letters;
    for (std::size_t at = 0; kind_ == 'U' && at < row.size(); at += sizeof(char32_t)) {
      letters += static_cast<char32_t>(bits_of(row.substr(at, sizeof(char32_t)), is_big_endian_));
    }
    gathered_ = kind_ == 'U' ? utf8_of(letters) : std::string(row);
    cell = {Cell::Kind::word, std::string_view(gathered_).substr(0, gathered_.find('\0'))};
  } else if (elements_ == 1) {
    cell = {.kind = Cell::Kind::number, .number = number_at(row)};
  } else {
    const bool is_bytes = kind_ == 'u' && element_bytes_ == 1;
    numbers_.resize(is_bytes ? 0 : elements_);
    for (std::size_t i = 0; i < numbers_.size(); ++i) numbers_[i] = number_at(row.substr(i * element_bytes_));
    cell.kind = Cell::Kind::array;
    cell.array = is_bytes ? ArrayView(row.data(), elements_, DType::uint8) : ArrayView(numbers_);
    cell.shape = row_shape_;
  }
}

void ArrayFile::check_end() {
  if (!in_.peek(1).empty()) {
    throw in_.error(fmt::format("it goes on after the {} rows that its header declares", rows_));
  }
}

}  // namespace knurl::supervised
