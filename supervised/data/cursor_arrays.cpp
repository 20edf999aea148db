// A cursor's arrays and pictures.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/files.hpp"
#include "core/option.hpp"
#include "envs/wrappers/filter.hpp"
#include "nets/plan.hpp"
#include "supervised/data/cursor.hpp"
#include "supervised/readers/dates.hpp"
#include "supervised/readers/limits.hpp"
#include "supervised/readers/picture.hpp"

namespace knurl::supervised {
namespace {

void convert(ArrayView array, std::vector<float>& values) {
  values.resize(array.size());
  visit_elements(array, [&](auto elements) {
    std::ranges::transform(elements, values.begin(), [](auto element) { return static_cast<float>(element); });
  });
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

Elements Cursor::from_bytes(std::string_view bytes, std::size_t channels) {
  const Shape given(options().shape.begin(), options().shape.end());
  const std::size_t elements = given.empty() ? 0 : checked_elements(given);
  const bool is_raw = !bytes.empty() && (bytes.size() == elements || bytes.size() == elements * sizeof(float));
  if (is_picture(bytes) && !(is_raw && bytes.starts_with('\xff'))) {
    const Shape shape = decode_picture(bytes, channels, pixels_);
    convert(pixels_, values_);
    return {values_, shape, shape, true};
  }
  if (bytes.empty()) throw InputError("expected numbers, a text or a picture");
  if (!is_raw) {
    throw InputError(
        fmt::format("found {} bytes that are no PNG or JPEG; if they are raw uint8 or float32, expected a "
                    "data.shape that fits them",
                    bytes.size()));
  }
  convert({bytes.data(), elements, DType::uint8}, values_);
  if (bytes.size() > elements) std::memcpy(values_.data(), bytes.data(), bytes.size());
  return {values_, given, given, bytes.size() == elements};
}

Elements Cursor::read_array(std::size_t field, std::size_t channels) {
  const Cell& one = cell(field);
  if (fields_[field].kind == Field::Kind::date) {
    const std::optional<Date> date = parse_date(one.text, request_.is_day_first);
    if (!date) {
      throw InputError(fmt::format(
          "found {}; expected a date, as the others are; see data.date_order and data.categories", quote(one.text)));
    }
    const Shape& shape = fields_[field].shape;
    values_.assign(date->calendar.end() - std::min(shape.front(), calendar_size), date->calendar.end());
    return {values_, {values_.size()}, shape, false};
  }
  if (one.kind == Cell::Kind::bytes) return from_bytes(one.text, channels);
  if (one.kind == Cell::Kind::word && names_a_picture(one.text)) {
    const std::filesystem::path file = source_->folder / one.text;
    if (exists(file) && !is_regular_file(file)) throw InputError(file.string() + " is no file");
    const std::string bytes = read_file(file, most_record_bytes);
    try {
      const Shape shape = decode_picture(bytes, channels, pixels_);
      convert(pixels_, values_);
      return {values_, shape, shape, true};
    } catch (const InputError& problem) {
      if (file == source_->place()) throw;
      throw InputError(file.string() + ": " + problem.what());
    }
  }
  // Raw bytes may happen to be valid text.
  if (one.kind == Cell::Kind::word && !options().shape.empty()) return from_bytes(one.text, channels);
  if (one.kind != Cell::Kind::array) {
    throw InputError(fmt::format("found {}; expected {}", one.kind == Cell::Kind::word ? quote(one.text) : "one number",
                                 fields_[field].kind == Field::Kind::picture ? "a PNG or JPEG file" : "an array"));
  }
  Shape shape = one.shape;
  const Shape given(options().shape.begin(), options().shape.end());
  if (fields_[field].role == Field::Role::feature && !given.empty() && checked_elements(given) == one.array.size()) {
    shape = given;
  }
  std::ignore = checked_elements(shape);
  convert(one.array, values_);
  return {values_, shape, shape, one.array.type() == DType::uint8};
}

Elements Cursor::raw_array(std::size_t field, std::size_t channels) try {
  Elements array = read_array(field, channels);
  if (array.is_bytes && array.shape.size() == 2) array.shape.push_back(1);  // A gray picture.
  if (!array.is_bytes && std::ranges::any_of(array.values, [](float value) { return std::isinf(value); })) {
    throw InputError("found a number that is not a finite float32");
  }
  return array;
} catch (const InputError& problem) {
  throw error(field, problem.what());
}

void Cursor::resize(Elements& array, const ResizePictures& size) {
  if (array.shape.size() < 2 || array.shape.size() > 3 || (array.shape.size() == 3 && array.shape[2] > 4)) {
    throw InputError(fmt::format("found the shape {}; resize expects [height, width, 1 to 4 channels]", array.shape));
  }
  if (std::cmp_equal(array.shape[0], size.height) && std::cmp_equal(array.shape[1], size.width)) return;
  const auto resizer = make_filter(Resize{size.height, size.width}, ArraySpec(DType::float32, array.shape));
  array.shape = resizer->output().shape;
  resized_.resize(checked_elements(array.shape));
  resizer->apply({}, reinterpret_cast<const std::uint8_t*>(array.values.data()),
                 reinterpret_cast<std::uint8_t*>(resized_.data()));
  values_.swap(resized_);
  array.values = values_;
  if (array.is_bytes) std::ranges::transform(values_, values_.begin(), [](float value) { return std::rint(value); });
}

Elements Cursor::array(std::size_t index) {
  const Field& field = fields_[index];
  Elements array = raw_array(index, field.shape.size() == 3 && field.shape[2] == 3 ? 3 : 1);
  try {
    for (const DataTransform& step : field.steps) {
      if (const auto* size = std::get_if<ResizePictures>(&step)) resize(array, *size);
    }
  } catch (const InputError& problem) {
    throw error(index, problem.what());
  }
  const bool is_flat = array.shape.size() == 1 || field.shape.size() == 1;
  if (array.shape != field.shape &&
      (is_flat ? array.values.size() != field.packed_size() : without_ones(array.shape) != without_ones(field.shape))) {
    throw error(index, fmt::format("found the shape {}; expected {}{}", array.shape, field.shape,
                                   is_flat ? "" : "; a resize in data.transforms gives pictures one size"));
  }
  if (array.first_shape.size() < 2) array.first_shape = field.shape;
  return array;
}

}  // namespace knurl::supervised
