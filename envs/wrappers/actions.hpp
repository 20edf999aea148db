// An environment's actions as a list, for an agent that chooses among a fixed number.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "envs/space.hpp"

namespace knurl {

/// Every combination of the elements' values, with the last element varying fastest.
class ActionList {
 public:
  ActionList() = default;
  /// A box has `bins` values for each element. Throws InputError if it has no bounds, or the list is too long.
  ActionList(const Layout& action, std::size_t bins);

  [[nodiscard]] std::size_t size() const { return size_; }
  /// Writes the environment's own action for each of `choices`, which count from 0.
  void translate(std::span<const std::int32_t> choices, std::span<std::uint8_t> rows) const;
  /// From the environment's own mask to a byte for each action of the list.
  void mask(std::span<const std::uint8_t> own, std::span<std::uint8_t> listed) const;
  /// One of them, as numbers. `action` is the layout that it was made from.
  [[nodiscard]] std::vector<double> numbers_of(std::size_t choice, const Layout& action) const;

 private:
  struct Element {
    std::size_t count;
    bool is_masked;
  };

  std::vector<Element> elements_;
  std::size_t size_ = 1;
  std::size_t row_bytes_ = 0;
  std::vector<std::uint8_t> rows_;
};

}  // namespace knurl
