// Two players drop discs into seven columns, and the first with four in a line wins.
#include "envs/plugins/colors.hpp"
#include "knurl/envs/players.hpp"

namespace knurl::plugins {
namespace {

class ConnectFour {
 public:
  static constexpr const char* id = "ConnectFour-v0";
  static constexpr const char* description = "Two players drop discs in turn, and four in a line win";
  static constexpr int player_count = 2;
  static constexpr int columns = 7;
  static constexpr int rows = 6;
  static constexpr int action_count = columns;
  static constexpr bool plain_state = true;
  static constexpr int cell_pixels = 50;
  static constexpr std::array picture_size{columns * cell_pixels, rows * cell_pixels};
  static constexpr int steps_per_second = 2;

  /// From the top left: whether a cell has the player's own disc, and whether it has the other's.
  static plugin::Space observation_space() { return plugin::Space::box({rows, columns, 2}, 0, 1); }

  void reset(std::uint64_t /*seed*/) { *this = {}; }
  [[nodiscard]] int player_to_move() const { return moves_ % 2; }
  [[nodiscard]] bool is_legal(int /*player*/, int column) const {
    return ((discs_[0] | discs_[1]) & cell(0, column)) == 0;
  }

  plugin::GameOutcome<2> step(int column) {
    const int player = player_to_move();
    const float sign = player == 0 ? 1 : -1;
    if (!is_legal(player, column)) return {.rewards = {-sign, sign}, .terminated = true};
    int row = rows - 1;
    while (((discs_[0] | discs_[1]) & cell(row, column)) != 0) --row;
    discs_.at(player) |= cell(row, column);
    if (has_line(discs_.at(player))) return {.rewards = {sign, -sign}, .terminated = true};
    return {.terminated = ++moves_ == rows * columns};
  }

  void observe(int player, plugin::Observation observation) const {
    float* next = observation.floats().data();
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        for (const int owner : {player, 1 - player}) *next++ = (discs_[owner] & cell(row, column)) != 0 ? 1 : 0;
      }
    }
  }

  void draw(plugin::Canvas& canvas) const {
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        const auto has = [&](int player) { return (discs_.at(player) & cell(row, column)) != 0; };
        canvas.disc({(column + 0.5) * cell_pixels, (row + 0.5) * cell_pixels}, 0.42 * cell_pixels,
                    has(0)   ? blue
                    : has(1) ? orange
                             : faint);
      }
    }
  }

 private:
  /// A spare bit after each column keeps lines from wrapping.
  static std::uint64_t cell(int row, int column) { return std::uint64_t{1} << (column * (rows + 1) + row); }

  static bool has_line(std::uint64_t discs) {
    return std::ranges::any_of(std::array{1, rows, rows + 1, rows + 2}, [&](int direction) {
      const std::uint64_t pairs = discs & discs >> direction;
      return (pairs & pairs >> 2 * direction) != 0;
    });
  }

  std::array<std::uint64_t, 2> discs_{};
  int moves_ = 0;
};

}  // namespace
}  // namespace knurl::plugins

const KnurlEnv* knurl_env_v1(std::uint32_t index) {
  return knurl::plugin::env_at<knurl::plugin::Players<knurl::plugins::ConnectFour>>(index);
}
