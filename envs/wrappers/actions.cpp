#include "envs/wrappers/actions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "knurl/core/error.hpp"

namespace knurl {

ActionList::ActionList(const Layout& action, std::size_t bins) : row_bytes_(action.bytes()) {
  for (const Leaf& leaf : action.leaves()) {
    for (std::size_t i = 0; i < leaf.elements; ++i) {
      const auto [low, high] = leaf.bounds(i);
      if (!std::isfinite(low) || !std::isfinite(high)) {
        throw InputError(fmt::format("actions from {} to {} {}; expected finite bounds", low, high, leaf.place(i)));
      }
      const bool is_box = leaf.space.kind == Space::Kind::box;
      elements_.push_back({is_box ? bins : static_cast<std::size_t>(high - low) + 1, !is_box});
      size_ *= elements_.back().count;
      if (size_ > most_actions || size_ * row_bytes_ > most_elements) {
        throw InputError(fmt::format("more than {} combinations of {} elements; use fewer bins or fewer elements",
                                     std::min(most_actions, most_elements / row_bytes_), leaf.elements));
      }
    }
  }
  rows_.resize(size_ * row_bytes_);
  for (std::size_t choice = 0; choice < size_; ++choice) {
    std::size_t stride = size_;
    auto element = elements_.begin();
    for (const Leaf& leaf : action.leaves()) {
      for (std::size_t i = 0; i < leaf.elements; ++i) {
        const std::size_t count = (element++)->count;
        const auto [low, high] = leaf.bounds(i);
        const double share =
            static_cast<double>(choice / (stride /= count) % count) / std::max(1.0, static_cast<double>(count - 1));
        leaf.set(&rows_[choice * row_bytes_], i, std::lerp(low, high, share));
      }
    }
  }
}

void ActionList::translate(std::span<const std::int32_t> choices, std::span<std::uint8_t> rows) const {
  auto copy_rows = [&, next = rows.data(), list = rows_.data()](std::size_t bytes) mutable {
    for (const std::int32_t choice : choices) next = std::copy_n(list + choice * bytes, bytes, next);
  };
  // A constant size, the usual one, is copied without a call.
  row_bytes_ == sizeof(std::int32_t) ? copy_rows(sizeof(std::int32_t)) : copy_rows(row_bytes_);
}

void ActionList::mask(std::span<const std::uint8_t> own, std::span<std::uint8_t> listed) const {
  // From the last element back, each repeats the block of those after it once for each of its values.
  listed[0] = 1;
  std::size_t block = 1;
  for (auto element = elements_.rbegin(); element != elements_.rend(); block *= (element++)->count) {
    for (std::size_t value = element->count; value-- > 0;) {
      const bool is_legal = !element->is_masked || own[own.size() - element->count + value] != 0;
      for (std::size_t i = 0; i < block; ++i) listed[value * block + i] = is_legal ? listed[i] : 0;
    }
    if (element->is_masked) own = own.first(own.size() - element->count);
  }
}

std::vector<double> ActionList::numbers_of(std::size_t choice, const Layout& action) const {
  std::vector<double> numbers;
  for (const Leaf& leaf : action.leaves()) {
    for (std::size_t i = 0; i < leaf.elements; ++i) numbers.push_back(leaf.number(&rows_[choice * row_bytes_], i));
  }
  return numbers;
}

}  // namespace knurl
