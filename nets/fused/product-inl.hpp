// Matrix products that skip the zeros of their left side. Part of kernels.cpp.

// A tile holds its sums, one row of `right` and one element of `left` in registers.
constexpr bool has_32_registers = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64;
constexpr std::size_t tile_rows = 6;
constexpr std::size_t tile_vectors = has_32_registers ? 4 : 2;
/// A row on its own needs this many sums under way to keep the multipliers busy.
constexpr std::size_t row_vectors = 8;

/// Where each float is a pair of bf16 numbers, it adds both products.
template <bool Pairs>
HWY_INLINE Vec add_product(Vec one, Vec other, Vec sum) {
#if HWY_TARGET == HWY_AVX3
  if constexpr (Pairs) {
    // Highway has this instruction only in targets of their own, which would double the kernels.
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(one.raw), "v"(other.raw));
    return sum;
  }
#endif
  return hn::MulAdd(one, other, sum);
}

/// Each sum runs over the depth in order, so a row's result does not depend on its tile or on the batch around it.
template <std::size_t Rows, std::size_t Vectors, bool Pairs = false>
HWY_INLINE void multiply_tile(const Product& product, std::size_t row, std::size_t column, std::size_t first_word,
                              std::size_t end_word) {
  float* out = product.out.row(row) + column;
  Vec sums[Rows][Vectors];
#pragma GCC unroll 8
  for (std::size_t r = 0; r < Rows; ++r) {
    const float* bias = product.bias != nullptr ? product.bias + column : nullptr;
    const float* start = first_word > 0 || product.adds ? out + r * product.out.stride : bias;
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
      if constexpr (!Pairs) live |= product.nonzeros.words(word)[row + r];
    }
    if constexpr (Pairs) live = ~live >> (word_bits - std::min(product.right.rows - word * word_bits, word_bits));
    const auto add = [&](std::size_t k) HWY_ATTR {
      const float* right = panel + k * product.right.stride;
      Vec across[Vectors];
#pragma GCC unroll 8
      for (std::size_t v = 0; v < Vectors; ++v) across[v] = hn::Load(d, right + v * lanes);
#pragma GCC unroll 8
      for (std::size_t r = 0; r < Rows; ++r) {
        const Vec factor = hn::Set(d, left[r][k * product.left_depth_step]);
#pragma GCC unroll 8
        for (std::size_t v = 0; v < Vectors; ++v) sums[r][v] = add_product<Pairs>(factor, across[v], sums[r][v]);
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
template <std::size_t Vectors, bool Pairs>
HWY_NOINLINE void multiply_by_tiles(const Product product, std::size_t column) {
  constexpr std::size_t cached_words = 8;
  const std::size_t rows = product.out.rows;
  const std::size_t words = words_for(product.right.rows);
  for (std::size_t word = 0; word < std::max<std::size_t>(words, 1); word += cached_words) {
    const std::size_t end = std::min(word + cached_words, words);
    std::size_t row = 0;
    for (; row + tile_rows <= rows; row += tile_rows) {
      multiply_tile<tile_rows, Vectors, Pairs>(product, row, column, word, end);
    }
    for (; row + 4 <= rows; row += 4) multiply_tile<4, Vectors, Pairs>(product, row, column, word, end);
    for (; row + 2 <= rows; row += 2) multiply_tile<2, Vectors, Pairs>(product, row, column, word, end);
    if (row < rows) multiply_tile<1, Vectors, Pairs>(product, row, column, word, end);
  }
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

/// The multiply-adds in a sample of the tiles, for each way. A tile skips only what is 0 in all its rows.
struct Costs {
  explicit Costs(const Product& product) {
    constexpr std::size_t word_cost = 3;
    for (std::size_t word = 0; word < words_for(product.right.rows); ++word) {
      for (std::size_t first = 0; first + tile_rows <= product.out.rows; first += 2 * tile_rows) {
        std::uint64_t any = 0;
        for (const std::uint64_t live : std::span(product.nonzeros.words(word) + first, tile_rows)) {
          by_rows += hwy::PopCount(live) + word_cost;
          any |= live;
        }
        by_tiles += hwy::PopCount(any) * tile_rows;
        dense += std::min(product.right.rows - word * word_bits, word_bits) * tile_rows;
      }
    }
    by_rows += by_rows / 5;
  }

  std::size_t by_rows = 0;
  std::size_t by_tiles = 0;
  std::size_t dense = 0;
};

std::size_t vectors_in(const Product& product) { return (product.out.columns + lanes - 1) / lanes; }

/// All but the first `done` vectors of each row.
template <bool Pairs>
void multiply_panels(const Product& product, std::size_t done) {
  const std::size_t vectors = vectors_in(product);
  for (std::size_t width = 0; done < vectors; done += width) {
    // A panel of one vector loads as often as it multiplies, so five are cut into three and two.
    width = std::min(vectors - done == 5 ? 3 : vectors - done, tile_vectors);
    if constexpr (tile_vectors == 4) {
      if (width == 4) multiply_by_tiles<4, Pairs>(product, done * lanes);
      if (width == 3) multiply_by_tiles<3, Pairs>(product, done * lanes);
    }
    if (width == 2) multiply_by_tiles<2, Pairs>(product, done * lanes);
    if (width == 1) multiply_by_tiles<1, Pairs>(product, done * lanes);
  }
}

void multiply(const Product& product) {
  std::size_t done = 0;
  if (vectors_in(product) >= row_vectors && product.right.rows > 0) {
    const Costs costs(product);
    for (; costs.by_rows <= costs.by_tiles && done + row_vectors <= vectors_in(product); done += row_vectors) {
      multiply_by_rows(product, done * lanes);
    }
  }
  multiply_panels<false>(product, done);
}

void multiply_narrow(Matrix in, Matrix weights, const float* bias, bool relu, Matrix out) {
  for (std::size_t row = 0; row < in.rows; ++row) {
    for (std::size_t column = 0; column < weights.rows; ++column) {
      Vec sums = hn::Zero(d);
      for (std::size_t i = 0; i < in.columns; i += lanes) {
        sums = hn::MulAdd(hn::Load(d, in.row(row) + i), hn::Load(d, weights.row(column) + i), sums);
      }
      const float sum = total(sums) + bias[column];
      out.row(row)[column] = relu && sum < 0 ? 0 : sum;
    }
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
