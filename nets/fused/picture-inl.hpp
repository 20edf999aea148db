// Windows, pooling and the statistics of channels, on pictures that have their channels last. Part of kernels.cpp.

void copy_rows(Matrix from, Matrix to) {
  for (std::size_t row = 0; row < from.rows; ++row) {
    for_each_vector(from.columns, [&](std::size_t i, std::size_t count) HWY_ATTR {
      store_some(load_some(from.row(row) + i, count), to.row(row) + i, count);
    });
  }
}

void widen_rows(const std::uint8_t* __restrict from, float scale, Matrix to) {
  for (std::size_t row = 0; row < to.rows; ++row, from += to.columns) {
    float* __restrict out = to.row(row);
    for (std::size_t i = 0; i < to.columns; ++i) out[i] = static_cast<float>(from[i]) * scale;
  }
}

/// A run's last vector spills over, and the next run overwrites that. `Most` is the size of a vector.
template <std::size_t Most>
HWY_INLINE void unfold_by(const float* picture, const Windows windows, Matrix rows) {
  const hn::CappedTag<float, Most> part;
  for (std::size_t row = 0; row < rows.rows; ++row) {
    float* next = rows.row(row);
    const float* corner = picture + windows.corners[row];
    for (const std::uint32_t run : windows.runs) {
      for (std::size_t i = 0; i < windows.run_size; i += hn::MaxLanes(part)) {
        hn::StoreU(hn::LoadU(part, corner + run + i), part, next + i);
      }
      next += windows.run_size;
    }
  }
}

void unfold(const float* picture, const Windows& windows, Matrix rows) {
  if (windows.run_size <= 4) return unfold_by<4>(picture, windows, rows);
  windows.run_size <= 8 ? unfold_by<8>(picture, windows, rows) : unfold_by<line_floats>(picture, windows, rows);
}

void fold(Matrix rows, const Windows& windows, float* picture) {
  for (std::size_t row = 0; row < rows.rows; ++row) {
    const float* next = rows.row(row);
    for (const std::uint32_t run : windows.runs) {
      float* sums = picture + windows.corners[row] + run;
      for_each_vector(windows.run_size, [&](std::size_t i, std::size_t count) HWY_ATTR {
        hn::StoreU(hn::Add(hn::LoadU(d, sums + i), load_some(next + i, count)), d, sums + i);
      });
      next += windows.run_size;
    }
  }
}

template <class Use>
HWY_INLINE void for_each_place(const Pools& pools, Pool one, const Use& use) {
  for (std::size_t down = 0; down < one.height; ++down) {
    for (std::size_t across = 0; across < one.width; ++across) {
      use(one.corner + down * pools.line + across * pools.channels);
    }
  }
}

void pool(const Pools& given, const float* in, float* out) {
  const Pools pools = given;  // No store can change a copy.
  for (const Pool one : pools.each) {
    for_each_vector(pools.channels, [&](std::size_t i, std::size_t count) HWY_ATTR {
      Vec found = splat(pools.averages ? 0 : -INFINITY);
      for_each_place(pools, one, [&](std::size_t place) HWY_ATTR {
        const Vec x = load_some(in + place + i, count);
        found = pools.averages ? hn::Add(found, x) : hn::IfThenElse(hn::Or(hn::Gt(x, found), hn::IsNaN(x)), x, found);
      });
      store_some(pools.averages ? hn::Div(found, splat(one.height * one.width)) : found, out + i, count);
    });
    out += pools.channels;
  }
}

/// The first place that has the maximum gets all of the gradient, as in PyTorch.
void pool_back(const Pools& given, const float* in, const float* out, const float* gradient, float* in_gradient) {
  const Pools pools = given;
  for (const Pool one : pools.each) {
    for_each_vector(pools.channels, [&](std::size_t i, std::size_t count) HWY_ATTR {
      const Vec found = load_some(out + i, count);
      Vec left = load_some(gradient + i, count);
      if (pools.averages) left = hn::Div(left, splat(one.height * one.width));
      for_each_place(pools, one, [&](std::size_t place) HWY_ATTR {
        const auto is_found = hn::Eq(load_some(in + place + i, count), found);
        const Vec own = pools.averages ? left : hn::IfThenElseZero(is_found, left);
        if (!pools.averages) left = hn::IfThenZeroElse(is_found, left);
        store_some(hn::Add(load_some(in_gradient + place + i, count), own), in_gradient + place + i, count);
      });
    });
    out += pools.channels;
    gradient += pools.channels;
  }
}

void sum_channels(std::span<const float> x, const float* gradient, std::span<const float> mean, float* sums,
                  float* products) {
  for_each_vector(mean.size(), [&](std::size_t channel, std::size_t count) HWY_ATTR {
    const Vec centre = load_some(&mean[channel], count);
    Vec sum = hn::Zero(d);
    Vec product = hn::Zero(d);
    for (std::size_t i = channel; i < x.size(); i += mean.size()) {
      const Vec centred = hn::Sub(load_some(&x[i], count), centre);
      const Vec y = gradient != nullptr ? load_some(gradient + i, count) : centred;
      sum = hn::Add(sum, y);
      product = hn::MulAdd(y, centred, product);
    }
    store_some(sum, sums + channel, count);
    store_some(product, products + channel, count);
  });
}

void scale_channels(std::span<const float> x, const float* gradient, const ChannelScales& given, float* out) {
  const ChannelScales scales = given;
  for (std::size_t place = 0; place < x.size(); place += scales.channels) {
    for_each_vector(scales.channels, [&](std::size_t i, std::size_t count) HWY_ATTR {
      const Vec centred = hn::Sub(load_some(&x[place + i], count), load_some(scales.mean + i, count));
      Vec y = hn::MulAdd(centred, load_some(scales.gain + i, count), load_some(scales.shift + i, count));
      if (gradient != nullptr) {
        y = hn::MulAdd(load_some(gradient + place + i, count), load_some(scales.slope + i, count), y);
      }
      store_some(scales.relu ? rectify(y) : y, out + place + i, count);
    });
  }
}
