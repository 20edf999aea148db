// Matrix products that skip the zeros of their left side. Part of kernels.cpp.

// A tile holds its sums, one row of `right` and one element of `left` in registers.
constexpr bool has_32_registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;
constexpr std::size_t tile_rows = 6;
constexpr std::size_t tile_vectors = has_32_registers ? 4 : 2;
/// A row on its own needs this many sums under way to keep the multipliers busy.
constexpr std::size_t row_vectors = 8;

/// Each sum runs over the depth in order, so a row's result does not depend on its tile or on the batch around it.
template <std::size_t Rows, std::size_t Vectors>
HWY_INLINE void multiply_tile(const Product& product, std::size_t row, std::size_t column, std::size_t first_word,
                              std::size_t end_word) {
  float* out = product.out.row(row) + column;
  Vec sums[Rows][Vectors];
#pragma GCC unroll 8
  for (std::size_t r = 0; r < Rows; ++r) {
    const float* bias = product.bias != nullptr ? product.bias + column : nullptr;
    const float* start = first_word > 0 ? out + r * product.out.stride : bias;
#pragma GCC unroll 8
    for (std::size_t v = 0; v < Vectors; ++v) {
      sums[r][v] = start != nullptr ? hn::Load(d, start + v * lanes) : hn::Zero(d);
    }
  }

  for (std::size_t word = first_word; word < end_word; ++word) {
    const float* panel = product.right.row(word * word_bits) + column;
    const float* left[Rows];
    std::uint64_t live = 0;
#pragma GCC unroll 8
    for (std::size_t r = 0; r < Rows; ++r) {
      left[r] = product.left + (row + r) * product.left_row_step + word * word_bits * product.left_depth_step;
      live |= product.nonzeros.words(word)[row + r];
    }
    const auto add = [&](std::size_t k) HWY_ATTR {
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
    };
    // A plain loop is faster where there is nothing to skip.
    if (Rows > 1 && (live & (live + 1)) == 0) {
#pragma GCC unroll 2
      for (std::size_t k = 0, end = hwy::PopCount(live); k < end; ++k) add(k);
    } else {
      for (; live != 0; live &= live - 1) add(hwy::Num0BitsBelowLS1Bit_Nonzero64(live));
    }
  }

  const bool relu = product.relu && end_word == words_for(product.right.rows);
#pragma GCC unroll 8
  for (std::size_t r = 0; r < Rows; ++r) {
#pragma GCC unroll 8
    for (std::size_t v = 0; v < Vectors; ++v) {
      hn::Store(relu ? rectify(sums[r][v]) : sums[r][v], d, out + r * product.out.stride + v * lanes);
    }
  }
}

/// One panel of columns, which stays in cache while the rows go by. `product` is a copy, which no store can change.
template <std::size_t Vectors>
HWY_NOINLINE void multiply_by_tiles(const Product product, std::size_t column) {
  const std::size_t rows = product.out.rows;
  const std::size_t words = words_for(product.right.rows);
  std::size_t row = 0;
  for (; row + tile_rows <= rows; row += tile_rows) multiply_tile<tile_rows, Vectors>(product, row, column, 0, words);
  for (; row + 4 <= rows; row += 4) multiply_tile<4, Vectors>(product, row, column, 0, words);
  for (; row < rows; ++row) multiply_tile<1, Vectors>(product, row, column, 0, words);
}

/// Each row skips all its own zeros, but loads as often as it multiplies. So the panel must be in the nearest cache,
/// which holds one word's depth of it.
HWY_NOINLINE void multiply_by_rows(const Product product, std::size_t column) {
  for (std::size_t word = 0; word < words_for(product.right.rows); ++word) {
    for (std::size_t row = 0; row < product.out.rows; ++row) {
      multiply_tile<1, row_vectors>(product, row, column, word, word + 1);
    }
  }
}

/// A tile skips only what is 0 in all its rows. A sample of the tiles says which way is less work.
bool rows_are_cheaper(const Product& product) {
  constexpr double row_cost = 1.2;
  constexpr std::size_t word_cost = 3;
  if (product.out.rows < tile_rows) return true;
  std::size_t by_rows = 0;
  std::size_t by_tiles = 0;
  for (std::size_t word = 0; word < words_for(product.right.rows); ++word) {
    for (std::size_t first = 0; first + tile_rows <= product.out.rows; first += 2 * tile_rows) {
      std::uint64_t any = 0;
      for (const std::uint64_t live : std::span(product.nonzeros.words(word) + first, tile_rows)) {
        by_rows += hwy::PopCount(live) + word_cost;
        any |= live;
      }
      by_tiles += hwy::PopCount(any) * tile_rows;
    }
  }
  return row_cost * static_cast<double>(by_rows) < static_cast<double>(by_tiles);
}

void multiply(const Product& product) {
  const std::size_t vectors = (product.out.columns + lanes - 1) / lanes;
  std::size_t done = 0;
  if (vectors >= row_vectors && product.right.rows > 0 && rows_are_cheaper(product)) {
    for (; done + row_vectors <= vectors; done += row_vectors) multiply_by_rows(product, done * lanes);
  }
  for (std::size_t width = 0; done < vectors; done += width) {
    // A panel of one vector loads as often as it multiplies, so five are cut into three and two.
    width = std::min(vectors - done == 5 ? 3 : vectors - done, tile_vectors);
    if constexpr (tile_vectors == 4) {
      if (width == 4) multiply_by_tiles<4>(product, done * lanes);
      if (width == 3) multiply_by_tiles<3>(product, done * lanes);
    }
    if (width == 2) multiply_by_tiles<2>(product, done * lanes);
    if (width == 1) multiply_by_tiles<1>(product, done * lanes);
  }
}

template <std::size_t Vectors>
HWY_INLINE void sum_panel(Matrix matrix, std::size_t column, float* sums) {
  Vec own[Vectors];
  for (Vec& sum : own) sum = hn::Zero(d);
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    for (std::size_t v = 0; v < Vectors; ++v) {
      own[v] = hn::Add(own[v], hn::Load(d, matrix.row(row) + column + v * lanes));
    }
  }
  for (std::size_t v = 0; v < Vectors; ++v) hn::Store(own[v], d, sums + column + v * lanes);
}

void sum_columns(Matrix matrix, float* sums) {
  std::size_t column = 0;
  for (; column + 4 * lanes <= matrix.columns; column += 4 * lanes) sum_panel<4>(matrix, column, sums);
  for (; column < matrix.columns; column += lanes) sum_panel<1>(matrix, column, sums);
}
