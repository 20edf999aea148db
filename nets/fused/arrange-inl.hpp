// Finding a matrix's zeros, and moving its columns about. Part of kernels.cpp.

HWY_INLINE std::uint64_t zeros_among(const float* values, std::size_t count) {
  std::uint64_t zeros = 0;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; i += lanes) {
    std::uint64_t bits = 0;
    hn::StoreMaskBits(d, hn::Eq(hn::Load(d, values + i), hn::Zero(d)), reinterpret_cast<std::uint8_t*>(&bits));
    zeros |= bits << i;
  }
  return zeros;
}

void find_nonzeros(Matrix matrix, Nonzeros found) {
  const std::size_t whole = matrix.columns / word_bits;
  const std::size_t rest = matrix.columns % word_bits;
  for (std::size_t row = 0; row < matrix.rows; ++row) {
    const float* values = matrix.row(row);
    for (std::size_t word = 0; word < whole; ++word, values += word_bits) {
      found.words(word)[row] = ~zeros_among(values, word_bits);
    }
    if (rest > 0) found.words(whole)[row] = ~zeros_among(values, rest) & ((std::uint64_t{1} << rest) - 1);
  }
}

/// Swaps the two off-diagonal quarters of each square whose side is twice `Half`, and then does so within each quarter.
template <std::size_t Half>
HWY_INLINE void transpose_bits(std::uint64_t* square) {
  constexpr std::uint64_t low = ~std::uint64_t{0} / ((std::uint64_t{1} << Half) + 1);
  for (std::size_t first = 0; first < word_bits; first += 2 * Half) {
    for (std::size_t i = first; i < first + Half; ++i) {
      const std::uint64_t differences = ((square[i] >> Half) ^ square[i + Half]) & low;
      square[i] ^= differences << Half;
      square[i + Half] ^= differences;
    }
  }
  if constexpr (Half > 1) transpose_bits<Half / 2>(square);
}

void transpose_nonzeros(Matrix matrix, Nonzeros from, Nonzeros to) {
  for (std::size_t row = 0; row < matrix.rows; row += word_bits) {
    for (std::size_t column = 0; column < matrix.columns; column += word_bits) {
      std::uint64_t square[word_bits]{};
      std::copy_n(from.words(column / word_bits) + row, std::min(matrix.rows - row, word_bits), square);
      transpose_bits<word_bits / 2>(square);
      std::copy_n(square, std::min(matrix.columns - column, word_bits), to.words(row / word_bits) + column);
    }
  }
}

/// How some neighbouring vectors of a row are packed. They are moved a row at a time, which the cache can foresee.
struct Stretch {
  static constexpr std::size_t most = 16;

  Stretch(Indices columns, std::size_t first, std::size_t end, bool goes_back)
      : count(std::min((end - first + lanes - 1) / lanes, most)) {
    auto next = std::ranges::lower_bound(columns, first);
    for (std::size_t v = 0; v < count; ++v, first += lanes) {
      places[v] = static_cast<std::size_t>(next - columns.begin());
      std::fill_n(sources[v], lanes, 0);
      std::fill_n(is_listed[v], lanes, 0.0F);
      for (std::size_t packed = 0; next != columns.end() && *next < first + lanes; ++next, ++packed) {
        const std::size_t lane = *next - first;
        sources[v][goes_back ? lane : packed] = static_cast<std::int32_t>(goes_back ? packed : lane);
        is_listed[v][lane] = 1;
      }
    }
  }

  HWY_ALIGN std::int32_t sources[most][lanes];
  HWY_ALIGN float is_listed[most][lanes];
  std::size_t places[most];
  std::size_t count;
};

void pack(Matrix from, Indices columns, Matrix to) {
  for (std::size_t first = 0; first < from.columns; first += Stretch::most * lanes) {
    const Stretch stretch(columns, first, from.columns, false);
    for (std::size_t row = 0; row < from.rows; ++row) {
      for (std::size_t v = 0; v < stretch.count; ++v) {
        const Vec spread = hn::Load(d, from.row(row) + first + v * lanes);
        hn::StoreU(hn::TableLookupLanes(spread, hn::SetTableIndices(d, stretch.sources[v])), d,
                   to.row(row) + stretch.places[v]);
      }
    }
  }
}

void unpack(Matrix from, Indices columns, Matrix to) {
  for (std::size_t first = 0; first < to.columns; first += Stretch::most * lanes) {
    const Stretch stretch(columns, first, to.columns, true);
    for (std::size_t row = 0; row < to.rows; ++row) {
      for (std::size_t v = 0; v < stretch.count; ++v) {
        const Vec packed = hn::LoadU(d, from.row(row) + stretch.places[v]);
        const Vec spread = hn::TableLookupLanes(packed, hn::SetTableIndices(d, stretch.sources[v]));
        const auto is_listed = hn::Gt(hn::Load(d, stretch.is_listed[v]), hn::Zero(d));
        hn::Store(hn::IfThenElseZero(is_listed, spread), d, to.row(row) + first + v * lanes);
      }
    }
  }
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
