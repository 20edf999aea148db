// Internal. Saved state: a part lists its fields once, and the same list saves and restores them.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "knurl/core/array.hpp"

namespace knurl {

class Archive {
 public:
  [[nodiscard]] static Archive saving_to(NamedArrays& state) { return {&state, nullptr, ""}; }
  [[nodiscard]] static Archive restoring_from(const NamedArrays& state) { return {nullptr, &state, ""}; }

  [[nodiscard]] bool restoring() const { return source_ != nullptr; }

  /// The same archive, with `name` and a dot before each field's name.
  [[nodiscard]] Archive part(std::string_view name) const {
    return {sink_, source_, prefix_ + std::string(name) + "."};
  }

  /// Restoring throws InputError unless the saved array has this type and shape.
  template <Element T>
  void array(std::string_view name, std::span<T> elements, const Shape& shape) const {
    exchange(name, elements.data(), elements, shape);
  }

  template <class Range>
  void array(std::string_view name, Range&& elements) const {
    array(name, std::span(elements.data(), elements.size()), {elements.size()});
  }

  template <Element T>
  void number(std::string_view name, T& value) const {
    array(name, std::span(&value, 1), {});
  }

 private:
  Archive(NamedArrays* sink, const NamedArrays* source, std::string prefix)
      : sink_(sink), source_(source), prefix_(std::move(prefix)) {}

  void exchange(std::string_view name, void* data, ArrayView view, const Shape& shape) const;

  NamedArrays* sink_;
  const NamedArrays* source_;
  std::string prefix_;
};

}  // namespace knurl
