// For a game whose spaces are more than a fixed vector and a fixed list. plugin.hpp includes it. See docs/plugins.md.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "knurl/envs/plugin.h"

namespace knurl::plugin {

/// The size of an axis, from any kind of whole number.
struct Extent {
  template <std::integral Whole>
  Extent(Whole count) : size(static_cast<std::uint32_t>(count)) {}

  std::uint32_t size;
};

/// As Gymnasium has them. Make one with its functions.
struct Space {
  using Shape = std::vector<Extent>;
  using Parts = std::vector<std::pair<std::string, Space>>;

  /// Of floats. An action's needs bounds: one number for all elements, or one for each.
  static Space box(const Shape& shape, std::vector<float> low = {}, std::vector<float> high = {}) {
    Space space = array(KNURL_BOX, shape);
    if (low.size() == 1) low.resize(space.elements(), float{low[0]});
    if (high.size() == 1) high.resize(space.elements(), float{high[0]});
    if (low.size() != high.size() || (!low.empty() && low.size() != space.elements())) {
      throw std::logic_error("a box needs one low and one high, or one of each for every element");
    }
    space.low = std::move(low);
    space.high = std::move(high);
    return space;
  }

  static Space box(const Shape& shape, float low, float high) {
    return box(shape, std::vector{low}, std::vector{high});
  }

  /// From 0 to 255, as a picture's are.
  static Space bytes(const Shape& shape) {
    Space space = array(KNURL_BOX, shape);
    space.type = KNURL_UINT8;
    return space;
  }

  /// One integer, from 0 to below `count`.
  static Space discrete(Extent count) {
    Space space = multi_discrete({count});
    space.kind = KNURL_DISCRETE;
    return space;
  }

  static Space multi_discrete(const std::vector<Extent>& counts) {
    Space space = array(KNURL_MULTI_DISCRETE, {counts.size()});
    for (const Extent count : counts) space.counts.push_back(static_cast<std::int32_t>(count.size));
    return space;
  }

  /// Bytes that are 0 or 1.
  static Space multi_binary(Extent size) {
    Space space = array(KNURL_MULTI_BINARY, {size});
    space.type = KNURL_UINT8;
    return space;
  }

  static Space dict(const Parts& named) {
    Space space = array(KNURL_DICT, {});
    for (const auto& [key, part] : named) space.parts.emplace_back(part).key = key;
    return space;
  }

  /// Its parts are named "0", "1" and so on.
  static Space tuple(const std::vector<Space>& listed) {
    Space space = array(KNURL_TUPLE, {});
    for (std::size_t i = 0; i < listed.size(); ++i) space.parts.emplace_back(listed[i]).key = std::to_string(i);
    return space;
  }

  [[nodiscard]] std::size_t elements() const {
    std::size_t count = 1;
    for (const std::uint32_t extent : shape) count *= extent;
    return count;
  }

  // Internal.
  std::uint32_t kind = KNURL_BOX;
  std::uint32_t type = KNURL_FLOAT32;
  std::vector<std::uint32_t> shape{};
  std::vector<float> low{};
  std::vector<float> high{};
  std::vector<std::int32_t> counts{};
  std::vector<Space> parts{};
  std::string key{};

 private:
  static Space array(std::uint32_t kind, const Shape& shape) {
    Space space{kind};
    for (const Extent extent : shape) space.shape.push_back(extent.size);
    return space;
  }
};

namespace detail {

/// A Space as the ABI describes it, and where each of its arrays lies in a row.
class Layout {
 public:
  explicit Layout(Space space) : space_(std::move(space)), root(describe(space_, "")) {
    const bool has_words = std::ranges::any_of(leaves_, [](const Leaf& leaf) { return leaf.holds != "bytes"; });
    if (has_words) bytes = (bytes + 3) / 4 * 4;
  }
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;

  template <class Number, class Byte>
  [[nodiscard]] std::span<Number> find(Byte* row, std::string_view within, std::string_view name,
                                       std::string_view holds) const {
    const std::size_t start = within.size() + (within.empty() || name.empty() ? 0 : 1);
    for (const Leaf& leaf : leaves_) {
      if (leaf.name.size() == start + name.size() && leaf.name.starts_with(within) && leaf.name.ends_with(name) &&
          (start == within.size() || leaf.name[within.size()] == '.') && leaf.holds == holds) {
        return {reinterpret_cast<Number*>(row + leaf.offset), leaf.elements};
      }
    }
    std::string known;
    for (const Leaf& leaf : leaves_) known += " " + std::string(leaf.holds) + "(\"" + leaf.name + "\")";
    throw std::logic_error("it asks for " + std::string(holds) + "(\"" + std::string(name) + "\"), and its space has" +
                           known);
  }

  std::size_t bytes = 0;
  /// A byte for each value of each choice.
  std::size_t mask_bytes = 0;

 private:
  struct Leaf {
    std::string name;
    std::string_view holds;
    std::size_t offset;
    std::size_t elements;
  };

  struct Node {
    KnurlSpace space{};
    std::vector<const KnurlSpace*> parts{};
    std::vector<const char*> keys{};
  };

  const KnurlSpace* describe(const Space& space, const std::string& name) {
    Node& node = nodes_.emplace_back();
    for (const Space& part : space.parts) {
      node.parts.push_back(describe(part, name.empty() ? part.key : name + "." + part.key));
      node.keys.push_back(part.key.c_str());
    }
    node.parts.push_back(nullptr);
    KnurlSpace& own = node.space;
    own.size = sizeof(KnurlSpace);
    own.kind = space.kind;
    own.type = space.type;
    own.rank = static_cast<std::uint32_t>(space.shape.size());
    own.shape = space.shape.data();
    own.low = space.low.empty() ? nullptr : space.low.data();
    own.high = space.high.empty() ? nullptr : space.high.data();
    own.count = space.counts.empty() ? 0 : space.counts.front();
    own.counts = space.counts.data();
    own.parts = node.parts.data();
    own.keys = node.keys.data();
    if (space.kind == KNURL_DICT || space.kind == KNURL_TUPLE) return &own;

    const std::size_t size = space.type == KNURL_UINT8 ? 1 : 4;
    const std::size_t offset = (bytes + size - 1) / size * size;
    leaves_.push_back({name,
                       size == 1              ? "bytes"
                       : space.counts.empty() ? "floats"
                                              : "integers",
                       offset, space.elements()});
    bytes = offset + size * space.elements();
    for (const std::int32_t count : space.counts) mask_bytes += static_cast<std::size_t>(count);
    if (space.kind == KNURL_MULTI_BINARY) mask_bytes += 2 * space.elements();
    return &own;
  }

  Space space_;
  std::vector<Leaf> leaves_;
  std::deque<Node> nodes_;

 public:
  const KnurlSpace* const root;
};

/// One value of a Space. A part is named by its key, with dots between nested keys; a space with no parts needs no
/// name.
template <class Byte>
class Value {
  template <class Number>
  using Like = std::conditional_t<std::is_const_v<Byte>, const Number, Number>;

 public:
  Value(const Layout& layout, Byte* row) : layout_(&layout), row_(row) {}
  /// Internal: one part of another. The key must outlive it.
  Value(const Value& whole, std::string_view key) : layout_(whole.layout_), row_(whole.row_), within_(key) {}

  [[nodiscard]] std::span<Like<float>> floats(std::string_view name = "") const {
    return layout_->find<Like<float>>(row_, within_, name, "floats");
  }
  [[nodiscard]] std::span<Like<std::int32_t>> integers(std::string_view name = "") const {
    return layout_->find<Like<std::int32_t>>(row_, within_, name, "integers");
  }
  [[nodiscard]] std::span<Byte> bytes(std::string_view name = "") const {
    return layout_->find<Byte>(row_, within_, name, "bytes");
  }

 private:
  const Layout* layout_;
  Byte* row_;
  std::string_view within_;
};

}  // namespace detail

/// It arrives as zeros.
using Observation = detail::Value<std::uint8_t>;
using Action = detail::Value<const std::uint8_t>;

}  // namespace knurl::plugin
