// Spaces, as Gymnasium has them, and how one value of a space lies in memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "knurl/core/array.hpp"

namespace knurl {

inline constexpr std::size_t most_dimensions = 8;
inline constexpr std::size_t most_elements = 1 << 28;
inline constexpr std::size_t most_actions = 1 << 20;

[[nodiscard]] constexpr std::size_t round_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

struct Space {
  enum class Kind : std::uint8_t { box, discrete, multi_discrete, multi_binary, tuple, dict };

  Kind kind = Kind::box;
  /// The discrete kinds are int32, and multi_binary is uint8.
  DType type = DType::float32;
  Shape shape{1};
  /// For a box: a bound for each element, or empty for none.
  std::vector<float> low{};
  std::vector<float> high{};
  /// For the discrete kinds: one for each element.
  std::vector<std::int32_t> counts{};
  std::vector<std::int32_t> starts{};
  std::vector<Space> parts{};
  /// For a part of a dict.
  std::string key{};

  [[nodiscard]] static Space discrete(std::int32_t count, std::int32_t start = 0) {
    return {.kind = Kind::discrete, .type = DType::int32, .counts = {count}, .starts = {start}};
  }

  [[nodiscard]] bool has_parts() const { return kind == Kind::tuple || kind == Kind::dict; }
};

/// Throws InputError for a shape that is empty or past the limits.
[[nodiscard]] std::size_t count_elements(const Shape& shape);

/// Keeps a reader of nested spaces within the limits, whatever it is given.
class NestingLimit {
 public:
  /// Throws InputError if one more space at this depth is too many.
  void enter(std::size_t depth);

 private:
  std::size_t spaces_ = 0;
};

/// A space that has no parts, and its place in a row.
struct Leaf {
  Space space;
  /// As Python would index it, such as ['arm'][0]. Empty for the whole space.
  std::string path;
  std::size_t offset;
  std::size_t elements;
  /// The same keys and places, with dots between them: arm.0.
  std::string name{};

  template <class Number>
  [[nodiscard]] Number at(const std::uint8_t* row, std::size_t index) const {
    Number number{};
    std::memcpy(&number, row + offset + index * sizeof(Number), sizeof(Number));
    return number;
  }

  /// Of whatever type the element is.
  [[nodiscard]] double number(const std::uint8_t* row, std::size_t index) const;
  void set(std::uint8_t* row, std::size_t index, double number) const;
  /// The least and greatest value of an element, which for a box may be infinite.
  [[nodiscard]] std::array<double, 2> bounds(std::size_t index) const;
  /// "at index 3 of ['arm'][0]"
  [[nodiscard]] std::string place(std::size_t index) const;
};

/// One value of a space as a row of bytes: a C struct of the leaves, in the order that the environment lists them.
class Layout {
 public:
  /// Throws InputError for a space that is malformed or past the limits.
  explicit Layout(Space space = {});

  [[nodiscard]] const Space& space() const { return space_; }
  /// A dict's are sorted by key, so that the order in which an environment lists them never matters.
  [[nodiscard]] const std::vector<Leaf>& leaves() const { return leaves_; }
  [[nodiscard]] std::size_t bytes() const { return bytes_; }

  /// The same rows, less the parts of dicts that have these names. Throws InputError for a name that is none's.
  [[nodiscard]] Layout without(const std::vector<std::string>& names) const;

  /// Each element of each leaf in turn.
  void append_numbers(const std::uint8_t* row, std::vector<float>& numbers) const;
  /// The other way round. It returns the first that its element cannot hold, in words.
  [[nodiscard]] std::optional<std::string> set_numbers(std::span<const float> numbers, std::uint8_t* row) const;
  [[nodiscard]] std::size_t elements() const;

  /// How many values each discrete element has, in the order of `leaves`. A mask has a byte for each of those values.
  [[nodiscard]] const std::vector<std::size_t>& choices() const { return choices_; }
  [[nodiscard]] std::size_t mask_bytes() const { return mask_bytes_; }
  /// Whether the mask leaves each of those elements a value.
  [[nodiscard]] bool has_legal(std::span<const std::uint8_t> mask) const;
  /// Gives each element that such a mask forbids its first legal value. Returns whether there was any.
  bool make_legal(std::span<const std::uint8_t> mask, std::uint8_t* row) const;

  /// A hash of a row's values, and not of its padding. It may differ between builds.
  [[nodiscard]] std::uint64_t digest(const std::uint8_t* row) const;

  /// The first number that is not finite, or is no value of its discrete space, in words.
  [[nodiscard]] std::optional<std::string> find_invalid(const std::uint8_t* row) const;
  /// A quick way to know that no row is invalid. It is false for any space but a box.
  [[nodiscard]] bool is_finite_box(std::span<const std::uint8_t> rows) const;

 private:
  [[nodiscard]] std::vector<Leaf> lay_out(const Space& space, const std::string& path, const std::string& name);

  Space space_;
  std::size_t bytes_ = 0;
  std::vector<Leaf> leaves_;
  std::vector<std::size_t> choices_;
  std::size_t mask_bytes_ = 0;
};

/// "Tuple(Discrete(32), float32 [4])". Checkpoints hold this text, so it must not change.
[[nodiscard]] std::string in_words(const Space& space);

}  // namespace knurl
