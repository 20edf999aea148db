// Packed examples, to be read in any order.
#pragma once

#include <cstdint>
#include <cstdio>
#include <deque>
#include <memory>
#include <span>
#include <vector>

namespace knurl::supervised {

/// Inputs are kept as bytes for as long as every one is a byte.
class Store {
 public:
  void add(std::span<const float> example, std::size_t inputs);
  void get(std::size_t index, std::span<float> example) const;
  /// Moves what it has, and all that follows, into a temporary file that has no name.
  void spill();
  [[nodiscard]] std::size_t rows() const { return rows_; }
  /// In memory.
  [[nodiscard]] std::size_t bytes() const { return held_.size(); }

 private:
  void widen(std::size_t width);
  void append(std::span<const std::uint8_t> bytes);

  std::size_t rows_ = 0;
  /// In each row.
  std::size_t narrow_ = 0;
  std::deque<std::uint8_t> held_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
  mutable std::vector<std::uint8_t> record_;
};

}  // namespace knurl::supervised
