// Matrix products in bf16, with float32 sums. Part of kernels.cpp.

#if HWY_TARGET == HWY_AVX3

/// Rounds each to the nearest bf16, and puts both in the room of one float.
HWY_INLINE Vec paired(Vec first, Vec second) {
  const hn::RebindToUnsigned<decltype(d)> bits;
  const auto rounded = [&](Vec numbers) HWY_ATTR {
    const auto raw = hn::BitCast(bits, numbers);
    const auto to_even = hn::And(hn::ShiftRight<16>(raw), hn::Set(bits, 1));
    return hn::ShiftRight<16>(hn::Add(hn::Add(raw, hn::Set(bits, 0x7fff)), to_even));
  };
  return hn::BitCast(d, hn::Or(rounded(first), hn::ShiftLeft<16>(rounded(second))));
}

void pair_rows(const float* from, std::size_t stride, std::size_t rows, Matrix to) {
  for (std::size_t row = 0; row < rows; row += 2, from += 2 * stride) {
    for_each_vector(to.columns, [&](std::size_t i, std::size_t count) HWY_ATTR {
      const Vec second = row + 1 < rows ? load_some(from + stride + i, count) : hn::Zero(d);
      hn::Store(paired(load_some(from + i, count), second), d, to.row(row / 2) + i);
    });
  }
}

void pair_columns(const float* from, std::size_t stride, std::size_t columns, Matrix to) {
  for (std::size_t row = 0; row < to.rows; ++row, from += stride) {
    for (std::size_t i = 0; i < columns; i += 2 * lanes) {
      const Vec low = load_some(from + i, std::min(columns - i, lanes));
      const Vec high =
          i + lanes < columns ? load_some(from + i + lanes, std::min(columns - i - lanes, lanes)) : hn::Zero(d);
      hn::Store(paired(hn::ConcatEven(d, high, low), hn::ConcatOdd(d, high, low)), d, to.row(row) + i / 2);
    }
  }
}

void multiply_bf16(const Product& product, Matrix left_room, Matrix right_room) {
  const Costs costs(product);
  const std::size_t skipping =
      vectors_in(product) < row_vectors ? costs.by_tiles : std::min(costs.by_rows, costs.by_tiles);
  if (3 * skipping < 2 * costs.dense) return multiply(product);
  Product pairs = product;
  pairs.left = left_room.data;
  pairs.right = right_room;
  pair_rows(product.right.data, product.right.stride, product.right.rows, right_room);
  if (product.left_depth_step == 1) {
    pair_columns(product.left, product.left_row_step, product.right.rows, left_room);
    pairs.left_row_step = left_room.stride;
  } else {
    pair_rows(product.left, product.left_depth_step, product.right.rows, left_room);
    pairs.left_depth_step = left_room.stride;
  }
  multiply_panels<true>(pairs, 0);
}

auto bf16_kernel() { return __builtin_cpu_supports("avx512bf16") ? multiply_bf16 : nullptr; }

#else

auto bf16_kernel() { return nullptr; }

#endif
