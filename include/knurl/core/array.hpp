// Arrays that own their elements, and views of arrays that live elsewhere.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "knurl/core/error.hpp"

namespace knurl {

enum class DType : std::uint8_t { float32, uint8, int32, int64, float64 };

/// Where an array's elements live.
enum class Device : std::uint8_t { cpu };

[[nodiscard]] std::size_t size_of(DType type);
[[nodiscard]] std::string_view name_of(DType type);

template <class T>
concept Element = std::same_as<T, float> || std::same_as<T, std::uint8_t> || std::same_as<T, std::int32_t> ||
                  std::same_as<T, std::int64_t> || std::same_as<T, double>;

template <Element T>
inline constexpr DType dtype_of = std::same_as<T, float>          ? DType::float32
                                  : std::same_as<T, std::uint8_t> ? DType::uint8
                                  : std::same_as<T, std::int32_t> ? DType::int32
                                  : std::same_as<T, std::int64_t> ? DType::int64
                                                                  : DType::float64;

/// Contiguous elements that someone else owns. Any vector, array or span of an element type converts to one.
class ArrayView {
 public:
  ArrayView() = default;
  ArrayView(const void* data, std::size_t size, DType type, Device device = Device::cpu)
      : data_(data), size_(size), type_(type), device_(device) {}

  template <Element T>
  ArrayView(const T* data, std::size_t size) : ArrayView(data, size, dtype_of<T>) {}

  template <std::ranges::contiguous_range Range>
    requires Element<std::ranges::range_value_t<Range>>
  ArrayView(const Range& range)
      : ArrayView(std::ranges::data(range), std::ranges::size(range), dtype_of<std::ranges::range_value_t<Range>>) {}

  [[nodiscard]] const void* data() const { return data_; }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] DType type() const { return type_; }
  [[nodiscard]] Device device() const { return device_; }

  [[nodiscard]] std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(data_), size_ * size_of(type_)};
  }

  /// The elements, which must be of type T.
  template <Element T>
  [[nodiscard]] std::span<const T> as() const {
    if (type_ != dtype_of<T>) {
      throw InputError("expected " + std::string(name_of(dtype_of<T>)) + " elements, got " +
                       std::string(name_of(type_)));
    }
    return {static_cast<const T*>(data_), size_};
  }

 private:
  const void* data_ = nullptr;
  std::size_t size_ = 0;
  DType type_ = DType::float32;
  Device device_ = Device::cpu;
};

/// The same, for Knurl to write to.
class WritableView : public ArrayView {
 public:
  template <Element T>
  WritableView(T* data, std::size_t size) : ArrayView(data, size), data_(data) {}

  template <std::ranges::contiguous_range Range>
    requires Element<std::remove_reference_t<std::ranges::range_reference_t<Range>>>
  WritableView(Range&& range) : WritableView(std::ranges::data(range), std::ranges::size(range)) {}

  template <Element T>
  [[nodiscard]] std::span<T> as() const {
    return {static_cast<T*>(data_), ArrayView::as<T>().size()};
  }

 private:
  void* data_;
};

using Shape = std::vector<std::size_t>;

/// An array in row-major order that owns its elements.
class Array {
 public:
  Array() = default;
  /// Copies `elements`, whose number must be the product of `shape`.
  Array(ArrayView elements, Shape shape);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] ArrayView view() const { return {bytes_.data(), bytes_.size() / size_of(type_), type_}; }

  bool operator==(const Array&) const = default;

 private:
  DType type_ = DType::float32;
  Shape shape_{0};
  std::vector<std::byte> bytes_;
};

/// A net's weights, or any other saved state.
using NamedArrays = std::map<std::string, Array>;

}  // namespace knurl
