// The processes that train one run together. This class itself is a process that trains alone.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/random.hpp"

namespace knurl {

/// Every rank must make the same calls, in the same order.
class Team {
 public:
  [[nodiscard]] static const Team& alone() {
    static const Team one(0, 1);
    return one;
  }
  virtual ~Team() = default;

  [[nodiscard]] std::size_t rank() const { return rank_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  /// The rank that writes.
  [[nodiscard]] bool leads() const { return rank_ == 0; }

  /// Replaces each number with its sum over the ranks.
  virtual void sum(std::span<float> /*numbers*/) const {}
  virtual void sum(std::span<double> /*numbers*/) const {}
  /// Every rank's text, in order.
  [[nodiscard]] virtual std::vector<std::string> gather(const std::string& text) const { return {text}; }
  /// Only the two ranks take part in these.
  virtual void send_to_leader(const std::string& /*bytes*/) const {}
  [[nodiscard]] virtual std::string receive_from(std::size_t /*rank*/) const { return {}; }

  [[nodiscard]] bool any(bool holds) const {
    std::array count{holds ? 1.0F : 0.0F};
    sum(count);
    return count[0] > 0;
  }

  struct Share {
    std::size_t first;
    std::size_t count;
  };
  /// This rank's rows among so many. Rank 0 has the most.
  [[nodiscard]] Share share_of(std::size_t rows) const {
    const std::size_t each = rows / size_;
    const std::size_t left = rows % size_;
    return {rank_ * each + (rank_ < left ? rank_ : left), each + (rank_ < left ? 1 : 0)};
  }

  /// A stream that no other rank has. Rank 0 keeps the one that it would have alone.
  [[nodiscard]] Random own(const Random& stream) const { return leads() ? stream : stream.branch(~rank_); }

 protected:
  Team(std::size_t rank, std::size_t size) : rank_(rank), size_(size) {}

 private:
  std::size_t rank_;
  std::size_t size_;
};

}  // namespace knurl
