#include "knurl/core/archive.hpp"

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

}  // namespace knurl
