#include "envs/space.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "core/option.hpp"

namespace knurl {
namespace {

using Kind = Space::Kind;

constexpr std::size_t deepest_nesting = 8;
constexpr std::size_t most_spaces = 1024;

/// The places of a space's parts, a dict's in the order of their keys.
std::vector<std::size_t> order_of_parts(const Space& space) {
  std::vector<std::size_t> order(space.parts.size());
  std::iota(order.begin(), order.end(), 0);
  if (space.kind == Kind::dict) std::ranges::sort(order, {}, [&](std::size_t i) { return space.parts[i].key; });
  return order;
}

void check_leaf(const Space& space, std::size_t elements) {
  for (const std::vector<float>* bounds : {&space.low, &space.high}) {
    if (bounds->empty() || bounds->size() == elements) continue;
    throw InputError(fmt::format("{} bounds for {} elements", bounds->size(), elements));
  }
  if (space.type != DType::int32) return;
  if (space.counts.size() != elements || space.starts.size() != elements) {
    throw InputError(
        fmt::format("{} counts and {} starts for {} elements", space.counts.size(), space.starts.size(), elements));
  }
  for (std::size_t i = 0; i < elements; ++i) {
    if (space.counts[i] >= 1 && space.starts[i] <= std::numeric_limits<std::int32_t>::max() - space.counts[i]) continue;
    throw InputError(
        fmt::format("{} values from {}; expected at least 1, within int32", space.counts[i], space.starts[i]));
  }
}

/// Adds the name of each part of a dict to `known`.
void prune(Space& space, const std::string& name, const std::vector<std::string>& names,
           std::vector<std::string>& known) {
  for (std::size_t i = 0; space.kind == Kind::tuple && i < space.parts.size(); ++i) {
    prune(space.parts[i], join_key(name, std::to_string(i)), names, known);
  }
  if (space.kind != Kind::dict) return;
  for (Space& part : space.parts) prune(part, std::string(known.emplace_back(join_key(name, part.key))), names, known);
  std::erase_if(space.parts,
                [&](const Space& part) { return std::ranges::count(names, join_key(name, part.key)) > 0; });
}

[[gnu::cold]] std::string invalid_in_words(const Leaf& leaf, const std::uint8_t* row, std::size_t index) {
  std::string found = fmt::format("{} {}", leaf.number(row, index), leaf.place(index));
  if (leaf.space.kind == Kind::box) return found;
  return fmt::format("{} (its space has {})", found, fmt::join(leaf.bounds(index), " to "));
}

}  // namespace

std::size_t count_elements(const Shape& shape) {
  if (shape.empty() || shape.size() > most_dimensions) {
    throw InputError(fmt::format("a shape of rank {}; expected rank 1 to {}", shape.size(), most_dimensions));
  }
  double elements = 1;
  for (const std::size_t extent : shape) elements *= static_cast<double>(extent);
  if (elements < 1 || elements > most_elements) {
    throw InputError(fmt::format("{} elements; expected 1 to {}", elements, most_elements));
  }
  return static_cast<std::size_t>(elements);
}

void NestingLimit::enter(std::size_t depth) {
  if (depth > deepest_nesting) throw InputError(fmt::format("spaces nested more than {} deep", deepest_nesting));
  if (++spaces_ > most_spaces) throw InputError(fmt::format("more than {} spaces", most_spaces));
}

double Leaf::number(const std::uint8_t* row, std::size_t index) const {
  if (space.type == DType::float32) return at<float>(row, index);
  return space.type == DType::int32 ? at<std::int32_t>(row, index) : at<std::uint8_t>(row, index);
}

void Leaf::set(std::uint8_t* row, std::size_t index, double number) const {
  const auto put = [&](auto typed) { std::memcpy(row + offset + index * sizeof(typed), &typed, sizeof(typed)); };
  if (space.type == DType::float32) return put(static_cast<float>(number));
  if (space.type == DType::int32) return put(static_cast<std::int32_t>(std::lround(number)));
  put(static_cast<std::uint8_t>(std::lround(number)));
}

std::array<double, 2> Leaf::bounds(std::size_t index) const {
  if (space.kind == Kind::multi_binary) return {0, 1};
  if (space.kind != Kind::box) {
    const double start = space.starts[index];
    return {start, start + space.counts[index] - 1};
  }
  constexpr double endless = std::numeric_limits<double>::infinity();
  const bool bytes = space.type == DType::uint8;
  return {space.low.empty() ? (bytes ? 0 : -endless) : space.low[index],
          space.high.empty() ? (bytes ? 255 : endless) : space.high[index]};
}

std::string Leaf::place(std::size_t index) const {
  return fmt::format("at index {}{}{}", index, path.empty() ? "" : " of ", path);
}

Layout::Layout(Space space) : space_(std::move(space)), leaves_(lay_out(space_, "", "")) {
  std::size_t alignment = 1;
  for (const Leaf& leaf : leaves_) alignment = std::max(alignment, size_of(leaf.space.type));
  std::ignore = count_elements({elements()});
  bytes_ = round_up(bytes_, alignment);
  for (const Leaf& leaf : leaves_) {
    choices_.insert(choices_.end(), leaf.space.counts.begin(), leaf.space.counts.end());
    if (leaf.space.kind == Kind::multi_binary) choices_.resize(choices_.size() + leaf.elements, 2);
  }
  mask_bytes_ = std::accumulate(choices_.begin(), choices_.end(), std::size_t{0});
}

Layout Layout::without(const std::vector<std::string>& names) const {
  Layout kept = *this;
  std::vector<std::string> known;
  prune(kept.space_, "", names, known);
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) == 0) {
      throw InputError(
          fmt::format("found {}, which is no key of the observation; {}", quote(name), suggest_among(name, known)));
    }
    std::erase_if(kept.leaves_,
                  [&](const Leaf& leaf) { return leaf.name == name || leaf.name.starts_with(name + "."); });
  }
  if (kept.leaves_.empty()) throw InputError("leaves nothing to observe");
  return kept;
}

std::size_t Layout::elements() const {
  std::size_t count = 0;
  for (const Leaf& leaf : leaves_) count += leaf.elements;
  return count;
}

void Layout::append_numbers(const std::uint8_t* row, std::vector<float>& numbers) const {
  for (const Leaf& leaf : leaves_) {
    for (std::size_t i = 0; i < leaf.elements; ++i) numbers.push_back(static_cast<float>(leaf.number(row, i)));
  }
}

std::optional<std::string> Layout::set_numbers(std::span<const float> numbers, std::uint8_t* row) const {
  for (const Leaf& leaf : leaves_) {
    for (std::size_t i = 0; i < leaf.elements; ++i) {
      const double number = numbers[i];
      const auto [low, high] = leaf.space.kind == Kind::box ? std::array{0.0, 255.0} : leaf.bounds(i);
      const bool is_real = leaf.space.type == DType::float32;
      if (is_real ? !std::isfinite(number) : !(number >= low && number <= high && number == std::trunc(number))) {
        return fmt::format("{} {}; expected {}", number, leaf.place(i),
                           is_real ? "a finite number" : fmt::format("a whole number from {} to {}", low, high));
      }
      leaf.set(row, i, number);
    }
    numbers = numbers.subspan(leaf.elements);
  }
  return std::nullopt;
}

bool Layout::has_legal(std::span<const std::uint8_t> mask) const {
  for (const std::size_t count : choices_) {
    if (std::ranges::count(mask.first(count), 0) == static_cast<std::ptrdiff_t>(count)) return false;
    mask = mask.subspan(count);
  }
  return true;
}

bool Layout::make_legal(std::span<const std::uint8_t> mask, std::uint8_t* row) const {
  bool has_changed = false;
  for (const Leaf& leaf : leaves_) {
    for (std::size_t i = 0; leaf.space.kind != Kind::box && i < leaf.elements; ++i) {
      const auto [low, high] = leaf.bounds(i);
      const std::span own = mask.first(static_cast<std::size_t>(high - low) + 1);
      mask = mask.subspan(own.size());
      if (own[static_cast<std::size_t>(leaf.number(row, i) - low)] != 0) continue;
      leaf.set(row, i, low + static_cast<double>(std::ranges::max_element(own) - own.begin()));
      has_changed = true;
    }
  }
  return has_changed;
}

std::vector<Leaf> Layout::lay_out(const Space& space, const std::string& path, const std::string& name) {
  if (!space.has_parts()) {
    const std::size_t elements = count_elements(space.shape);
    check_leaf(space, elements);
    const std::size_t offset = round_up(bytes_, size_of(space.type));
    bytes_ = offset + elements * size_of(space.type);
    return {{space, path, offset, elements, name}};
  }
  std::vector<std::vector<Leaf>> parts;
  for (const Space& part : space.parts) {
    const std::string index = space.kind == Kind::dict ? quote(part.key) : std::to_string(parts.size());
    if (space.kind == Kind::dict && std::ranges::count(space.parts, part.key, &Space::key) > 1) {
      throw InputError(fmt::format("a dict with the key {} twice", index));
    }
    parts.push_back(
        lay_out(part, fmt::format("{}[{}]", path, index), join_key(name, space.kind == Kind::dict ? part.key : index)));
  }
  std::vector<Leaf> leaves;
  for (const std::size_t i : order_of_parts(space)) std::ranges::move(parts[i], std::back_inserter(leaves));
  return leaves;
}

std::uint64_t Layout::digest(const std::uint8_t* row) const {
  std::uint64_t sum = 0;
  for (const Leaf& leaf : leaves_) {
    const std::string_view bytes(reinterpret_cast<const char*>(row) + leaf.offset,
                                 leaf.elements * size_of(leaf.space.type));
    sum = sum * 0x100000001b3 + std::hash<std::string_view>()(bytes);
  }
  return sum;
}

std::optional<std::string> Layout::find_invalid(const std::uint8_t* row) const {
  for (const Leaf& leaf : leaves_) {
    if (leaf.space.type == DType::float32) {
      for (std::size_t i = 0; i < leaf.elements; ++i) {
        if (!std::isfinite(leaf.at<float>(row, i))) return invalid_in_words(leaf, row, i);
      }
    } else if (leaf.space.kind != Kind::box) {
      for (std::size_t i = 0; i < leaf.elements; ++i) {
        const auto [low, high] = leaf.bounds(i);
        if (const double number = leaf.number(row, i); number < low || number > high) {
          return invalid_in_words(leaf, row, i);
        }
      }
    }
  }
  return std::nullopt;
}

bool Layout::is_finite_box(std::span<const std::uint8_t> rows) const {
  if (space_.kind != Kind::box) return false;
  if (space_.type == DType::uint8) return true;
  int infinite = 0;  // With no early exit, the loop is vectorized.
  for (const float number : std::span(reinterpret_cast<const float*>(rows.data()), rows.size() / sizeof(float))) {
    infinite |= std::isfinite(number) ? 0 : 1;
  }
  return infinite == 0;
}

std::string in_words(const Space& space) {
  const bool from_zero = std::ranges::all_of(space.starts, [](std::int32_t start) { return start == 0; });
  std::vector<std::string> parts;
  for (const std::size_t i : order_of_parts(space)) {
    const Space& part = space.parts[i];
    parts.push_back(space.kind == Kind::dict ? fmt::format("{:?}: {}", part.key, in_words(part)) : in_words(part));
  }
  switch (space.kind) {
    case Kind::box: return fmt::format("{} {}", name_of(space.type), space.shape);
    case Kind::discrete:
      return fmt::format("Discrete({}{})", space.counts[0],
                         from_zero ? "" : fmt::format(", start={}", space.starts[0]));
    case Kind::multi_discrete:
      return fmt::format("MultiDiscrete({}{})", space.counts, from_zero ? "" : fmt::format(", start={}", space.starts));
    case Kind::multi_binary: return fmt::format("MultiBinary({})", space.shape);
    case Kind::tuple: return fmt::format("Tuple({})", fmt::join(parts, ", "));
    case Kind::dict: break;
  }
  return fmt::format("Dict({})", fmt::join(parts, ", "));
}

}  // namespace knurl
