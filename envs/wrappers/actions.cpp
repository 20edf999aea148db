#include "envs/wrappers/actions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "envs/random_player.hpp"
#include "knurl/core/error.hpp"

namespace knurl {
namespace {

/// Environments often write the largest float for no bound.
constexpr double widest_bound = 1e18;

std::array<double, 2> bounds_of(const Leaf& leaf, std::size_t index, const std::vector<Wrapper>& wrappers) {
  auto [low, high] = leaf.bounds(index);
  for (const Wrapper& wrapper : wrappers) {
    if (const auto* bound = std::get_if<BoundActions>(&wrapper);
        bound != nullptr && leaf.space.kind == Space::Kind::box) {
      low = std::max(low, bound->low);
      high = std::min(high, bound->high);
    }
  }
  if (!(low >= -widest_bound && high <= widest_bound)) {
    throw InputError(
        fmt::format("Box actions from {:g} to {:g} {}; expected finite bounds. Give them in env.wrappers, "
                    "such as bound_actions: {{low: -1, high: 1}}",
                    low, high, leaf.place(index)));
  }
  if (low > high) throw InputError(fmt::format("Box actions with nothing between their bounds {}", leaf.place(index)));
  return {low, high};
}

}  // namespace

ActionMap::ActionMap(const Layout& action, const std::vector<Wrapper>& wrappers, ActionForm form)
    : layout_(action), form_(form), choices_(0) {
  std::size_t bins = 0;
  for (const Wrapper& wrapper : wrappers) {
    if (const auto* grid = std::get_if<DiscretizeActions>(&wrapper)) bins = static_cast<std::size_t>(grid->bins);
  }
  for (const Leaf& leaf : action.leaves()) {
    if (elements_.size() + leaf.elements > most_actions) {
      throw InputError(fmt::format("actions of more than {} elements", most_actions));
    }
    for (std::size_t i = 0; i < leaf.elements; ++i) {
      const auto [low, high] = bounds_.emplace_back(bounds_of(leaf, i, wrappers));
      const bool is_box = leaf.space.kind == Space::Kind::box;
      const std::size_t count = is_box ? bins : static_cast<std::size_t>(high - low) + 1;
      elements_.push_back({{count, static_cast<float>(low), static_cast<float>(high)}, is_box});
      choices_ += count;
    }
  }
  if (form == ActionForm::list) make_list();
}

void ActionMap::make_list() {
  const std::size_t most = std::min(most_actions, most_elements / layout_.bytes());
  choices_ = 1;
  for (const Element& element : elements_) {
    choices_ *= element.count;
    if (choices_ <= most) continue;
    throw InputError(
        fmt::format("more than {} combinations of {} elements; use fewer bins, or agent: ppo", most, elements_.size()));
  }
  list_.resize(choices_ * layout_.bytes());
  std::vector<float> values(elements_.size());
  for (std::size_t choice = 0; choice < choices_; ++choice) {
    for (std::size_t i = elements_.size(), rest = choice; i-- > 0; rest /= elements_[i].count) {
      values[i] = static_cast<float>(rest % elements_[i].count);
    }
    write(values.data(), &list_[choice * layout_.bytes()]);
  }
}

double ActionMap::number_of(std::size_t element, double value) const {
  const std::size_t count = elements_[element].count;
  if (count == 0) return value;
  const auto [low, high] = bounds_[element];
  return elements_[element].is_box ? std::lerp(low, high, value / static_cast<double>(count - 1)) : low + value;
}

void ActionMap::write(const float* action, std::uint8_t* row) const {
  std::size_t element = 0;
  for (const Leaf& leaf : layout_.leaves()) {
    for (std::size_t i = 0; i < leaf.elements; ++i, ++element) leaf.set(row, i, number_of(element, action[element]));
  }
}

void ActionMap::translate(ArrayView actions, std::span<std::uint8_t> rows) const {
  const std::size_t row_bytes = layout_.bytes();
  std::uint8_t* next = rows.data();
  if (form_ == ActionForm::elements) {
    const std::span<const float> values = actions.as<float>();
    for (std::size_t first = 0; first < values.size(); first += width(), next += row_bytes) write(&values[first], next);
    return;
  }
  const auto copy_rows = [&](auto choices, std::size_t bytes) {
    for (const auto choice : choices) next = std::copy_n(&list_[static_cast<std::size_t>(choice) * bytes], bytes, next);
  };
  const auto copy_all = [&](auto choices) {
    // A constant size, the usual one, is copied without a call.
    row_bytes == sizeof(std::int32_t) ? copy_rows(choices, sizeof(std::int32_t)) : copy_rows(choices, row_bytes);
  };
  actions.type() == DType::float32 ? copy_all(actions.as<float>()) : copy_all(actions.as<std::int32_t>());
}

void ActionMap::mask(std::span<const std::uint8_t> own, std::span<std::uint8_t> seen) const {
  if (form_ == ActionForm::elements) {
    std::uint8_t* next = seen.data();
    for (const Element& element : elements_) {
      next = element.is_box ? std::fill_n(next, element.count, 1) : std::copy_n(own.data(), element.count, next);
      if (!element.is_box) own = own.subspan(element.count);
    }
    return;
  }
  // From the last element back, each repeats the block of those after it once for each of its values.
  seen[0] = 1;
  std::size_t block = 1;
  for (auto element = elements_.rbegin(); element != elements_.rend(); block *= (element++)->count) {
    for (std::size_t value = element->count; value-- > 0;) {
      const bool is_legal = element->is_box || own[own.size() - element->count + value] != 0;
      for (std::size_t i = 0; i < block; ++i) seen[value * block + i] = is_legal ? seen[i] : 0;
    }
    if (!element->is_box) own = own.first(own.size() - element->count);
  }
}

void ActionMap::draw(Random& random, std::span<const std::uint8_t> masks, std::span<float> actions) const {
  if (form_ == ActionForm::list && masks.empty()) {
    for (float& action : actions) action = static_cast<float>(random.below(choices_));
    return;
  }
  for (std::size_t i = 0, place = 0; i < actions.size(); ++i, place = place + 1 < width() ? place + 1 : 0) {
    const Element& element = elements_[place];
    const std::size_t count = form_ == ActionForm::list ? choices_ : element.count;
    const std::span mask = masks.first(std::min(count, masks.size()));
    masks = masks.subspan(mask.size());
    actions[i] = count == 0
                     ? std::lerp(element.low, element.high, static_cast<float>(random.uniform()))
                     : static_cast<float>(mask.empty() ? random.below(count) : random_legal(random, count, mask));
  }
}

std::vector<double> ActionMap::numbers_of(std::span<const float> action) const {
  std::vector<std::uint8_t> row(layout_.bytes());
  translate(action, row);
  std::vector<double> numbers;
  for (const Leaf& leaf : layout_.leaves()) {
    for (std::size_t i = 0; i < leaf.elements; ++i) numbers.push_back(leaf.number(row.data(), i));
  }
  return numbers;
}

std::vector<double> ActionMap::numbers_of(std::size_t choice) const {
  return numbers_of(std::array{static_cast<float>(choice)});
}

void ActionMap::nearest(std::span<const float> numbers, std::span<float> action) const {
  std::size_t choice = 0;
  for (std::size_t i = 0; i < elements_.size(); ++i) {
    const auto [low, high] = bounds_[i];
    const std::size_t count = elements_[i].count;
    double value = std::clamp<double>(numbers[i], low, high);
    if (count > 0) value = low == high ? 0 : std::round((value - low) / (high - low) * static_cast<double>(count - 1));
    if (form_ == ActionForm::elements) action[i] = static_cast<float>(value);
    if (form_ == ActionForm::list) choice = choice * count + static_cast<std::size_t>(value);
  }
  if (form_ == ActionForm::list) action[0] = static_cast<float>(choice);
}

}  // namespace knurl
