// Matrix products, tiled to fill the registers. Part of kernels.cpp.

// A tile holds its sums, one row of `right` and one element of `left` in registers.
constexpr std::size_t tile_vectors = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 4 : 2;

/// Each sum runs over the depth in order, so a row's result does not depend on its tile or on the batch around it.
template <std::size_t Rows, std::size_t Vectors>
HWY_INLINE void multiply_tile(const Product& product, std::size_t first_row, std::size_t first_column) {
  const std::uint32_t* rows = &product.rows[first_row];
  const Indices depth = product.depths[product.depths.size() == 1 ? 0 : first_row / tile_rows];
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
  const float* panel = product.right.data + first_column;
#pragma GCC unroll 2
  for (const std::size_t k : depth) {
    const float* right = panel + k * product.right.stride;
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
  const Matrix to = product.out;
#pragma GCC unroll 8
  for (std::size_t r = 0; r < Rows; ++r) {
    float* out = to.row(rows[r]) + first_column;
#pragma GCC unroll 8
    for (std::size_t v = 0; v < Vectors; ++v) {
      hn::Store(relu ? rectify(sums[r][v]) : sums[r][v], d, out + v * lanes);
    }
  }
}

/// One panel of columns, which stays in cache while the rows go by.
template <std::size_t Vectors>
HWY_NOINLINE void multiply_panel(const Product& product, std::size_t first_column) {
  const std::size_t rows = product.rows.size();
  std::size_t row = 0;
  for (; row + tile_rows <= rows; row += tile_rows) multiply_tile<tile_rows, Vectors>(product, row, first_column);
  for (; row + 4 <= rows; row += 4) multiply_tile<4, Vectors>(product, row, first_column);
  for (; row < rows; ++row) multiply_tile<1, Vectors>(product, row, first_column);
}

void multiply(const Product& product) {
  const std::size_t vectors = (product.out.columns + lanes - 1) / lanes;
  for (std::size_t done = 0, width = 0; done < vectors; done += width) {
    // A panel of one vector loads as often as it multiplies, so five are cut into three and two.
    width = std::min(vectors - done == 5 ? 3 : vectors - done, tile_vectors);
    if constexpr (tile_vectors == 4) {
      if (width == 4) multiply_panel<4>(product, done * lanes);
      if (width == 3) multiply_panel<3>(product, done * lanes);
    }
    if (width == 2) multiply_panel<2>(product, done * lanes);
    if (width == 1) multiply_panel<1>(product, done * lanes);
  }
}

void sum_columns(Matrix matrix, float* sums) {
  for (std::size_t column = 0; column < matrix.columns; column += lanes) {
    Vec sum = hn::Zero(d);
    for (std::size_t row = 0; row < matrix.rows; ++row) sum = hn::Add(sum, hn::Load(d, matrix.row(row) + column));
    hn::Store(sum, d, sums + column);
  }
}
