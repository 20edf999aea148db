#include "knurl/core/array.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

namespace knurl {

std::size_t size_of(DType type) {
  switch (type) {
    case DType::uint8: return 1;
    case DType::float32:
    case DType::int32: return 4;
    case DType::int64:
    case DType::float64: return 8;
  }
  throw Error("unknown element type");
}

std::string_view name_of(DType type) {
  switch (type) {
    case DType::float32: return "float32";
    case DType::uint8: return "uint8";
    case DType::int32: return "int32";
    case DType::int64: return "int64";
    case DType::float64: return "float64";
  }
  throw Error("unknown element type");
}

Array::Array(ArrayView elements, Shape shape)
    : type_(elements.type()), shape_(std::move(shape)), bytes_(elements.bytes().begin(), elements.bytes().end()) {
  double product = 1;  // A shape read from a file could overflow an integer.
  for (const std::size_t extent : shape_) product *= static_cast<double>(extent);
  if (product != static_cast<double>(elements.size())) {
    throw InputError(fmt::format("shape {} needs {} elements, got {}", shape_, product, elements.size()));
  }
}

}  // namespace knurl
