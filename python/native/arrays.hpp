// NumPy's arrays as Knurl's, and back.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>

#include <span>

#include "knurl/core/array.hpp"

namespace knurl::python {

namespace nb = nanobind;

/// The memory of a contiguous array, or none for None. It takes a tenth of the time of an `nb::ndarray`.
class Bytes {
 public:
  enum class Access : std::uint8_t { read, write };

  explicit Bytes(nb::handle array, Access access = Access::read);
  Bytes(const Bytes&) = delete;
  Bytes& operator=(const Bytes&) = delete;
  ~Bytes() { PyBuffer_Release(&buffer_); }

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(buffer_.len); }

  /// Throws InputError unless it has `count` elements.
  template <class T = std::uint8_t>
  [[nodiscard]] std::span<T> as(std::size_t count, const char* name) const {
    if (size() != count * sizeof(T)) refuse(count * sizeof(T), name);
    return {static_cast<T*>(buffer_.buf), count};
  }

 private:
  [[noreturn]] void refuse(std::size_t expected, const char* name) const;

  Py_buffer buffer_{};
};

using NumpyArrays = std::map<std::string, nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>>;

// Both copy.
[[nodiscard]] NamedArrays from_numpy(const NumpyArrays& arrays);
[[nodiscard]] nb::dict to_numpy(const NamedArrays& arrays);

[[nodiscard]] inline std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
[[nodiscard]] inline nb::bytes bytes_of(std::string_view text) { return nb::bytes(text.data(), text.size()); }

}  // namespace knurl::python
