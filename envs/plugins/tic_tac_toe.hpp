// Three in a row, against an opponent who moves at random.
#pragma once

#include <array>
#include <bit>
#include <span>
#include <stdexcept>

#include "envs/plugins/colors.hpp"
#include "knurl/envs/plugin.hpp"

namespace knurl::plugins {

class TicTacToe {
 public:
  static constexpr const char* id = "TicTacToe-v0";
  static constexpr const char* description = "Get three in a row against a random opponent; taken cells are masked";
  static constexpr int observation_size = 18;
  static constexpr int action_count = 9;
  static constexpr bool plain_state = true;
  static constexpr std::array picture_size{300, 300};
  static constexpr int steps_per_second = 1;
  static constexpr std::array option_names{"opponent_starts"};

  explicit TicTacToe(const plugin::Options& options) : opponent_starts_(options.number("opponent_starts", 0)) {
    if (opponent_starts_ < 0 || opponent_starts_ > 1) throw std::invalid_argument("opponent_starts must be 0 to 1");
  }

  void reset(std::uint64_t seed) {
    random_ = plugin::Random(seed);
    ours_ = theirs_ = 0;
    if (random_.uniform(0, 1) < opponent_starts_) let_opponent_move();
  }

  plugin::Outcome step(int cell) {
    if (!is_legal(cell)) return {.reward = -1, .terminated = true};
    ours_ |= 1U << cell;
    if (has_line(ours_)) return {.reward = 1, .terminated = true};
    if (free_cells() > 0) let_opponent_move();
    if (has_line(theirs_)) return {.reward = -1, .terminated = true};
    return {.terminated = free_cells() == 0};
  }

  void observe(std::span<float> observation) const {
    for (unsigned cell = 0; cell < 9; ++cell) {
      observation[cell] = static_cast<float>(ours_ >> cell & 1);
      observation[9 + cell] = static_cast<float>(theirs_ >> cell & 1);
    }
  }

  [[nodiscard]] bool is_legal(int cell) const { return ((ours_ | theirs_) >> cell & 1) == 0; }

  void draw(plugin::Canvas& canvas) const {
    for (const double place : {100, 200}) {
      canvas.line({place, 12}, {place, 288}, 4, faint);
      canvas.line({12, place}, {288, place}, 4, faint);
    }
    for (unsigned cell = 0; cell < 9; ++cell) {
      const unsigned row = cell / 3;
      const plugin::Point center{50 + 100.0 * (cell % 3), 50 + 100.0 * row};
      for (const double side : {-26, 26}) {
        if ((ours_ >> cell & 1) != 0) {
          canvas.line({center.x - 26, center.y - side}, {center.x + 26, center.y + side}, 10, blue);
        }
      }
      if ((theirs_ >> cell & 1) == 0) continue;
      canvas.disc(center, 32, orange);
      canvas.disc(center, 22, {255, 255, 255});
    }
  }

 private:
  static bool has_line(unsigned cells) {
    // In octal, each digit is a row.
    for (const unsigned line : {0007U, 0070U, 0700U, 0111U, 0222U, 0444U, 0124U, 0421U}) {
      if ((cells & line) == line) return true;
    }
    return false;
  }

  [[nodiscard]] int free_cells() const { return 9 - std::popcount(ours_ | theirs_); }

  void let_opponent_move() {
    int cell = 0;
    for (int skip = static_cast<int>(random_.uniform(0, free_cells())); !is_legal(cell) || skip-- > 0;) ++cell;
    theirs_ |= 1U << cell;
  }

  /// A bit for each cell, row by row.
  unsigned ours_ = 0;
  unsigned theirs_ = 0;
  plugin::Random random_;
  double opponent_starts_;
};

}  // namespace knurl::plugins
