#include "envs/wrappers/actions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace knurl {

ActionList::ActionList(const Layout& action, std::size_t bins) : row_bytes_(action.bytes()) {
  const Leaf& leaf = action.leaves().front();
  std::vector<std::size_t> counts;
  for (std::size_t i = 0; i < leaf.elements; ++i) {
    const auto [low, high] = leaf.bounds(i);
    if (!std::isfinite(low) || !std::isfinite(high)) {
      throw InputError(fmt::format("actions from {} to {} {}; expected finite bounds", low, high, leaf.place(i)));
    }
    counts.push_back(leaf.space.kind == Space::Kind::box ? bins : static_cast<std::size_t>(high - low) + 1);
    size_ *= counts.back();
    if (size_ > most_actions || size_ * row_bytes_ > most_elements) {
      throw InputError(fmt::format("more than {} combinations of {} elements; use fewer bins or fewer elements",
                                   std::min(most_actions, most_elements / row_bytes_), leaf.elements));
    }
  }

  rows_.resize(size_ * row_bytes_);
  for (std::size_t choice = 0; choice < size_; ++choice) {
    std::size_t rest = choice;
    for (std::size_t i = counts.size(); i-- > 0; rest /= counts[i]) {
      const auto [low, high] = leaf.bounds(i);
      const double share = static_cast<double>(rest % counts[i]) / std::max(1.0, static_cast<double>(counts[i] - 1));
      leaf.set(&rows_[choice * row_bytes_], i, std::lerp(low, high, share));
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

std::vector<double> ActionList::numbers_of(std::size_t choice, const Layout& action) const {
  const Leaf& leaf = action.leaves().front();
  std::vector<double> numbers(leaf.elements);
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = leaf.number(&rows_[choice * row_bytes_], i);
  return numbers;
}

}  // namespace knurl
