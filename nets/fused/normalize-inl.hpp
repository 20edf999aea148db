// Layer normalisation. Part of kernels.cpp.

/// Zeroes the lanes past a row's end, where an activation may have left anything.
HWY_INLINE Vec within(Vec values, std::size_t column, std::size_t columns) {
  return hn::IfThenElseZero(hn::FirstN(d, std::min(columns - column, lanes)), values);
}

void normalize(Matrix in, const Normalization& norm, const float* bias, float epsilon, Matrix out) {
  const std::size_t columns = in.columns;
  const auto count = static_cast<float>(columns);
  for (std::size_t row = 0; row < in.rows; ++row) {
    const float* x = in.row(row);
    Vec sum = hn::Zero(d);
    for (std::size_t i = 0; i < columns; i += lanes) sum = hn::Add(sum, within(hn::Load(d, x + i), i, columns));
    const Vec mean = hn::Set(d, total(sum) / count);

    Vec squares = hn::Zero(d);
    for (std::size_t i = 0; i < columns; i += lanes) {
      const Vec centred = within(hn::Sub(hn::Load(d, x + i), mean), i, columns);
      squares = hn::MulAdd(centred, centred, squares);
    }
    const float inverse_deviation = 1 / std::sqrt(total(squares) / count + epsilon);

    const bool training = norm.inverse_deviations != nullptr;
    if (training) norm.inverse_deviations[row] = inverse_deviation;
    for (std::size_t i = 0; i < columns; i += lanes) {
      const Vec unit = hn::Mul(within(hn::Sub(hn::Load(d, x + i), mean), i, columns), hn::Set(d, inverse_deviation));
      if (training) hn::Store(unit, d, norm.normalized.row(row) + i);
      hn::Store(hn::MulAdd(unit, hn::Load(d, norm.gain + i), hn::Load(d, bias + i)), d, out.row(row) + i);
    }
  }
}

void normalize_back(Matrix out_gradient, const Normalization& norm, float* gain_gradient, Matrix in_gradient) {
  const std::size_t columns = out_gradient.columns;
  const auto count = static_cast<float>(columns);
  std::fill_n(gain_gradient, columns, 0.0F);
  for (std::size_t row = 0; row < out_gradient.rows; ++row) {
    const float* gradients = out_gradient.row(row);
    const float* units = norm.normalized.row(row);
    Vec sum = hn::Zero(d);
    Vec along = hn::Zero(d);
    for (std::size_t i = 0; i < columns; i += lanes) {
      const Vec gradient = hn::Load(d, gradients + i);
      const Vec unit = hn::Load(d, units + i);
      hn::Store(hn::MulAdd(gradient, unit, hn::Load(d, gain_gradient + i)), d, gain_gradient + i);
      const Vec scaled = hn::Mul(gradient, hn::Load(d, norm.gain + i));
      sum = hn::Add(sum, scaled);
      along = hn::MulAdd(scaled, unit, along);
    }
    if (in_gradient.data == nullptr) continue;

    const Vec mean = hn::Set(d, total(sum) / count);
    const Vec mean_along = hn::Set(d, total(along) / count);
    const Vec inverse_deviation = hn::Set(d, norm.inverse_deviations[row]);
    for (std::size_t i = 0; i < columns; i += lanes) {
      const Vec centred = hn::Sub(hn::Mul(hn::Load(d, gradients + i), hn::Load(d, norm.gain + i)), mean);
      const Vec gradient = hn::Mul(hn::NegMulAdd(hn::Load(d, units + i), mean_along, centred), inverse_deviation);
      hn::Store(within(gradient, i, columns), d, in_gradient.row(row) + i);
    }
  }
}
