#include "nets/fused/engine.hpp"

#include <array>

namespace knurl::fused {

void Engine::multiply(const Product& product) const {
  // Below this, rounding both sides takes longer than it saves.
  constexpr std::size_t least_side = 32;
  const std::size_t depth = product.right.rows;
  if (!is_bf16 || std::min({product.out.rows, product.out.columns, depth}) < least_side) {
    return kernels.multiply(product);
  }
  const std::size_t pairs = (depth + 1) / 2;
  const Matrix left = product.left_depth_step == 1 ? scratch(Scratch::bf16_left, product.out.rows, pairs)
                                                   : scratch(Scratch::bf16_left, pairs, product.out.rows);
  kernels.multiply_bf16(product, left, scratch(Scratch::bf16_right, pairs, product.out.columns));
}

Matrix scratch(Scratch use, std::size_t rows, std::size_t columns) {
  thread_local std::array<Buffer, static_cast<std::size_t>(Scratch::count)> all;
  Buffer& own = all.at(static_cast<std::size_t>(use));
  if (own.matrix().with_padding().size() < rows * stride_for(columns)) own = Buffer(rows, columns);
  return {own.data(), rows, columns, stride_for(columns)};
}

Nonzeros scratch_nonzeros(std::size_t rows, std::size_t columns, bool is_second) {
  thread_local std::array<std::vector<std::uint64_t>, 2> all;
  std::vector<std::uint64_t>& own = all.at(is_second ? 1 : 0);
  own.resize(std::max(own.size(), rows * words_for(columns)));
  return {own.data(), rows};
}

}  // namespace knurl::fused
