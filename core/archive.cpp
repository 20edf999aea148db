#include "core/archive.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace knurl {

void Archive::exchange(std::string_view name, void* data, ArrayView view, const Shape& shape) const {
  const std::string key = prefix_ + std::string(name);
  if (!restoring()) {
    sink_->insert_or_assign(key, Array(view, shape));
    return;
  }
  const auto found = source_->find(key);
  if (found == source_->end()) throw InputError(fmt::format("no array is named '{}'", key));
  const ArrayView saved = found->second.view();
  if (saved.type() != view.type() || found->second.shape() != shape) {
    throw InputError(fmt::format("array '{}' is {} {}; expected {} {}", key, name_of(saved.type()),
                                 found->second.shape(), name_of(view.type()), shape));
  }
  std::ranges::copy(saved.bytes(), static_cast<std::byte*>(data));
}

void Archive::arrays(NamedArrays& all) const {
  for (auto& [name, array] : all) {
    std::vector bytes(array.view().bytes().begin(), array.view().bytes().end());
    const ArrayView view(bytes.data(), array.view().size(), array.view().type());
    exchange(name, bytes.data(), view, array.shape());
    if (restoring()) array = Array(view, array.shape());
  }
}

void Archive::masks(std::string_view name, std::span<std::uint8_t> elements) const {
  if (!restoring() || (!elements.empty() && has(name) && source_->at(prefix_ + std::string(name)).view().size() > 0)) {
    return array(name, elements);
  }
  std::ranges::fill(elements, 1);
}

void Archive::ring(std::string_view name, const Ring& ring) const {
  if (rings_) return rings_(prefix_ + std::string(name), ring);
  const std::size_t rows = ring.added - ring.oldest();
  for (const auto& [column, data, type, width] : ring.columns) {
    part(name).exchange(column, data, {data, rows * width, type}, {rows, width});
  }
}

void Archive::numbers(std::map<std::string, double>& values) const {
  if (restoring()) {
    values.clear();
    for (const auto& [key, array] : *source_) {
      if (key.starts_with(prefix_)) values[key.substr(prefix_.size())] = 0;
    }
  }
  for (auto& [name, value] : values) number(name, value);
}

}  // namespace knurl
