// Internal. Matrix products, tiled to fill the registers. Part of kernels.cpp.

// A tile holds its sums, one row of `right` and one element of `left` in registers.
constexpr std::size_t tile_vectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

/// Each sum runs over the depth in order, so a row's result does not depend on its tile or on the batch around it.
template <std::size_t Rows, std::size_t Vectors>
HWY_INLINE void multiply_tile(const Product& product, const std::uint32_t* rows, std::size_t first_column) {
  Vec sums[Rows][Vectors];
#pragma GCC unroll 8
  for (std::size_t v = 0; v < Vectors; ++v) {
    const Vec start = product.bias != nullptr ? hn::Load(d, product.bias + first_column + v * lanes) : hn::Zero(d);
#pragma GCC unroll 8
    for (std::size_t r = 0; r < Rows; ++r) sums[r][v] = start;
  }

  const float* left[Rows];
#pragma GCC unroll 8
  for (std::size_t r = 0; r < Rows; ++r) left[r] = product.left + rows[r] * product.left_row_step;
  for (const std::size_t k : product.depth) {
    const float* right = product.right.row(k) + first_column;
    Vec across[Vectors];
#pragma GCC unroll 8
    for (std::size_t v = 0; v < Vectors; ++v) across[v] = hn::Load(d, right + v * lanes);
#pragma GCC unroll 8
    for (std::size_t r = 0; r < Rows; ++r) {
      const Vec factor = hn::Set(d, left[r][k * product.left_depth_step]);
#pragma GCC unroll 8
      for (std::size_t v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(factor, across[v], sums[r][v]);
    }
  }

  const bool relu = product.relu;
#pragma GCC unroll 8
  for (std::size_t r = 0; r < Rows; ++r) {
    float* out = product.out.row(rows[r]) + first_column;
#pragma GCC unroll 8
    for (std::size_t v = 0; v < Vectors; ++v) {
      hn::Store(relu ? rectify(sums[r][v]) : sums[r][v], d, out + v * lanes);
    }
  }
}

/// One panel of columns, which stays in cache while the rows go by.
template <std::size_t Vectors>
HWY_NOINLINE void multiply_panel(const Product& product, std::size_t first_column) {
  // A narrow panel needs more rows to keep enough sums in flight.
  constexpr std::size_t tall = Vectors == 1 ? 8 : 6;
  const std::size_t rows = product.rows.size();
  std::size_t row = 0;
  for (; row + tall <= rows; row += tall) multiply_tile<tall, Vectors>(product, &product.rows[row], first_column);
  for (; row + 4 <= rows; row += 4) multiply_tile<4, Vectors>(product, &product.rows[row], first_column);
  for (; row < rows; ++row) multiply_tile<1, Vectors>(product, &product.rows[row], first_column);
}

void multiply(const Product& product) {
  const std::size_t vectors = (product.out.columns + lanes - 1) / lanes;
  std::size_t done = 0;
  for (; done + tile_vectors <= vectors; done += tile_vectors) multiply_panel<tile_vectors>(product, done * lanes);
  for (; done + 2 <= vectors; done += 2) multiply_panel<2>(product, done * lanes);
  if (done < vectors) multiply_panel<1>(product, done * lanes);
}

Indices live_columns(Matrix matrix, std::uint32_t* room) {
  std::size_t count = 0;
  for (std::size_t first = 0; first < matrix.columns; first += lanes) {
    Vec bits = hn::Zero(d);
#pragma GCC unroll 4
    for (std::size_t row = 0; row < matrix.rows; ++row) bits = hn::Or(bits, hn::Load(d, matrix.row(row) + first));
    HWY_ALIGN float any[lanes];
    hn::Store(bits, d, any);
    for (std::size_t i = 0; i < std::min(lanes, matrix.columns - first); ++i) {
      room[count] = static_cast<std::uint32_t>(first + i);
      // As an integer without its sign: the mixed bits may be a NaN, and a host may trap on comparing one.
      count += std::bit_cast<std::uint32_t>(any[i]) << 1 != 0 ? 1 : 0;
    }
  }
  return {room, count};
}

/// Dealing even and odd elements apart, log2(lanes) times over, transposes a square.
HWY_INLINE void transpose_square([[maybe_unused]] Vec (&square)[lanes]) {
#if HWY_TARGET != HWY_SCALAR
#pragma GCC unroll 4
  for (std::size_t round = 1; round < lanes; round *= 2) {
    Vec dealt[lanes];
#pragma GCC unroll 8
    for (std::size_t i = 0; i < lanes / 2; ++i) {
      dealt[i] = hn::ConcatEven(d, square[2 * i + 1], square[2 * i]);
      dealt[i + lanes / 2] = hn::ConcatOdd(d, square[2 * i + 1], square[2 * i]);
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < lanes; ++i) square[i] = dealt[i];
  }
#endif
}

void transpose(Matrix from, Matrix to) {
  for (std::size_t row = 0; row < from.rows; row += lanes) {
    for (std::size_t column = 0; column < from.columns; column += lanes) {
      Vec square[lanes];
#pragma GCC unroll 16
      for (std::size_t i = 0; i < lanes; ++i) {
        square[i] = row + i < from.rows ? hn::Load(d, from.row(row + i) + column) : hn::Zero(d);
      }
      transpose_square(square);
#pragma GCC unroll 16
      for (std::size_t i = 0; i < lanes; ++i) {
        if (column + i < to.rows) hn::Store(square[i], d, to.row(column + i) + row);
      }
    }
  }
}

void sum_columns(Matrix matrix, float* sums) {
  for (std::size_t column = 0; column < matrix.columns; column += lanes) {
    Vec sum = hn::Zero(d);
    for (std::size_t row = 0; row < matrix.rows; ++row) sum = hn::Add(sum, hn::Load(d, matrix.row(row) + column));
    hn::Store(sum, d, sums + column);
  }
}
