// Saved state: a part lists its fields once, and the same list saves and restores them.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "knurl/core/array.hpp"

namespace knurl {

/// A table whose rows never change: row number `n` is at `n % capacity`, until a later one takes its place. So a
/// checkpoint need only write the new ones.
struct Ring {
  struct Column {
    std::string_view name;
    void* data;
    DType type;
    /// Elements in a row.
    std::size_t width;
  };

  std::size_t added;
  std::size_t capacity;
  std::vector<Column> columns;

  /// The number of the oldest row that it still holds.
  [[nodiscard]] std::size_t oldest() const { return added > capacity ? added - capacity : 0; }
};

class Archive {
 public:
  /// Saves or restores a ring, given its whole name. Without one, a ring is arrays like any other.
  using RingKeeper = std::function<void(const std::string&, const Ring&)>;

  [[nodiscard]] static Archive saving_to(NamedArrays& state, RingKeeper rings = {}) {
    return {&state, nullptr, std::move(rings), ""};
  }
  [[nodiscard]] static Archive restoring_from(const NamedArrays& state, RingKeeper rings = {}) {
    return {nullptr, &state, std::move(rings), ""};
  }

  [[nodiscard]] bool restoring() const { return source_ != nullptr; }
  /// Whether there is such a field to restore.
  [[nodiscard]] bool has(std::string_view name) const {
    return restoring() && source_->contains(prefix_ + std::string(name));
  }

  /// The same archive, with `name` and a dot before each field's name.
  [[nodiscard]] Archive part(std::string_view name) const {
    return {sink_, source_, rings_, prefix_ + std::string(name) + "."};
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

  /// As `array`. Where only one side has action masks, every action is legal.
  void masks(std::string_view name, std::span<std::uint8_t> elements) const;

  /// Each as `array`. To restore them, give it arrays of the right types and shapes.
  void arrays(NamedArrays& all) const;

  /// To restore one, restore its count of rows first.
  void ring(std::string_view name, const Ring& ring) const;

  /// Every number in this part, whatever their names.
  void numbers(std::map<std::string, double>& values) const;

 private:
  Archive(NamedArrays* sink, const NamedArrays* source, RingKeeper rings, std::string prefix)
      : sink_(sink), source_(source), rings_(std::move(rings)), prefix_(std::move(prefix)) {}

  void exchange(std::string_view name, void* data, ArrayView view, const Shape& shape) const;

  NamedArrays* sink_;
  const NamedArrays* source_;
  RingKeeper rings_;
  std::string prefix_;
};

}  // namespace knurl
