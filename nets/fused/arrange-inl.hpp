// Finding a matrix's columns that count, and moving them about. Part of kernels.cpp.

HWY_INLINE Indices list_live_columns(Matrix matrix, std::uint32_t* room) {
  // As integers without their signs: the mixed bits may be a NaN, and a host may trap on comparing one.
  constexpr hn::ScalableTag<std::uint32_t> whole;
  std::size_t count = 0;
  for (std::size_t first = 0; first < matrix.columns; first += lanes) {
    Vec bits = hn::Zero(d);
#pragma GCC unroll 6
    for (std::size_t row = 0; row < matrix.rows; ++row) bits = hn::Or(bits, hn::Load(d, matrix.row(row) + first));
    auto is_live = hn::Not(hn::Eq(hn::ShiftLeft<1>(hn::BitCast(whole, bits)), hn::Zero(whole)));
    if (first + lanes > matrix.columns) is_live = hn::And(is_live, hn::FirstN(whole, matrix.columns - first));
    hn::StoreU(hn::Compress(hn::Iota(whole, static_cast<std::uint32_t>(first)), is_live), whole, room + count);
    count += hn::CountTrue(whole, is_live);
  }
  return {room, count};
}

Indices live_columns(Matrix matrix, std::uint32_t* room) { return list_live_columns(matrix, room); }

void live_columns_of_tiles(Matrix matrix, std::uint32_t* room, Indices* lists) {
  for (; matrix.rows > tile_rows; matrix.rows -= tile_rows, matrix.data = matrix.row(tile_rows)) {
    room += (*lists++ = list_live_columns(matrix.top(tile_rows), room)).size();
  }
  *lists = live_columns(matrix, room);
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

void unpack(Matrix from, Indices rows, Indices columns, Matrix to) {
  for (std::size_t first = 0; first < to.columns; first += Stretch::most * lanes) {
    const Stretch stretch(columns, first, to.columns, true);
    for (const std::size_t row : rows) {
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
