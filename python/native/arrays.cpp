#include "python/native/arrays.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace knurl::python {
namespace {

/// In the order of DType.
constexpr std::array dtypes{nb::dtype<float>(), nb::dtype<std::uint8_t>(), nb::dtype<std::int32_t>(),
                            nb::dtype<std::int64_t>(), nb::dtype<double>()};

}  // namespace

Bytes::Bytes(nb::handle array, Access access) {
  if (array.is_none()) return;
  if (PyObject_GetBuffer(array.ptr(), &buffer_, access == Access::write ? PyBUF_WRITABLE : PyBUF_SIMPLE) != 0) {
    throw nb::python_error();
  }
}

void Bytes::refuse(std::size_t expected, const char* name) const {
  throw InputError(fmt::format("{}: found {} bytes; expected {}", name, size(), expected));
}

NamedArrays from_numpy(const NumpyArrays& arrays) {
  NamedArrays own;
  for (const auto& [name, array] : arrays) {
    const auto type = static_cast<std::size_t>(std::ranges::find(dtypes, array.dtype()) - dtypes.begin());
    if (type == dtypes.size()) throw InputError(name + " has a type that Knurl does not take; make it float32");
    own[name] = Array({array.data(), array.size(), static_cast<DType>(type)},
                      Shape(array.shape_ptr(), array.shape_ptr() + array.ndim()));
  }
  return own;
}

nb::dict to_numpy(const NamedArrays& arrays) {
  const nb::object empty = nb::module_::import_("numpy").attr("empty");
  nb::dict all;
  for (const auto& [name, array] : arrays) {
    nb::list shape;
    for (const std::size_t extent : array.shape()) shape.append(extent);
    const nb::object copy = empty(shape, std::string(name_of(array.view().type())));
    const std::span<const std::byte> bytes = array.view().bytes();
    std::ranges::copy(bytes, Bytes(copy, Bytes::Access::write).as<std::byte>(bytes.size(), name.c_str()).begin());
    all[name.c_str()] = copy;
  }
  return all;
}

}  // namespace knurl::python
