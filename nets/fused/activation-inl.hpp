// Activations and their derivatives. Part of kernels.cpp.

struct Activated {
  Vec value;
  Vec slope;
};

/// Unlike Max, it keeps a NaN, so that a net that has diverged shows it.
HWY_INLINE Vec rectify(Vec x) { return hn::IfThenZeroElse(hn::Lt(x, hn::Zero(d)), x); }

/// exp(x) for x of 0 or less. Below the cut, float32 has only 0 and denormals to offer.
HWY_INLINE Vec exp_of_negative(Vec x) {
  const Vec cut = splat(-87);
  return hn::IfThenZeroElse(hn::Lt(x, cut), hn::Exp(d, hn::Max(x, cut)));
}

HWY_INLINE Vec sigmoid(Vec x) {
  const Vec small = exp_of_negative(hn::Neg(hn::Abs(x)));
  return hn::Div(hn::IfThenElse(hn::Lt(x, hn::Zero(d)), small, splat(1)), hn::Add(splat(1), small));
}

/// x times the normal distribution function, from formula 7.1.26 of Abramowitz and Stegun (error under 1.5e-7).
HWY_INLINE Activated gelu(Vec x) {
  const Vec bell = exp_of_negative(hn::Mul(splat(-0.5), hn::Mul(x, x)));
  const Vec t = hn::Div(splat(1), hn::MulAdd(splat(0.3275911 / std::numbers::sqrt2), hn::Abs(x), splat(1)));
  Vec series = splat(1.061405429);
  for (const double term : {-1.453152027, 1.421413741, -0.284496736, 0.254829592, 0.0}) {
    series = hn::MulAdd(series, t, splat(term));
  }
  const Vec tail = hn::Mul(hn::Mul(splat(0.5), series), bell);
  const Vec below = hn::IfThenElse(hn::Lt(x, hn::Zero(d)), tail, hn::Sub(splat(1), tail));
  const Vec density = hn::Mul(bell, splat(std::numbers::inv_sqrtpi / std::numbers::sqrt2));
  return {hn::Mul(x, below), hn::MulAdd(x, density, below)};
}

HWY_INLINE Activated activated(Activation activation, Vec x) {
  const Vec one = splat(1);
  const auto positive = hn::Gt(x, hn::Zero(d));
  switch (activation) {
    case Activation::linear: break;
    case Activation::relu: return {rectify(x), hn::IfThenElseZero(positive, one)};
    case Activation::leaky_relu: {
      const Vec slope = hn::IfThenElse(positive, one, splat(leaky_slope));
      return {hn::Mul(x, slope), slope};
    }
    case Activation::elu: {
      const Vec bent = hn::Expm1(d, hn::Max(hn::Min(x, hn::Zero(d)), splat(-20)));
      return {hn::IfThenElse(positive, x, bent), hn::Add(bent, one)};
    }
    case Activation::gelu: return gelu(x);
    case Activation::silu: {
      const Vec gate = sigmoid(x);
      return {hn::Mul(x, gate), hn::Mul(gate, hn::MulAdd(x, hn::Sub(one, gate), one))};
    }
    case Activation::softplus:
      return {hn::Add(rectify(x), hn::Log1p(d, exp_of_negative(hn::Neg(hn::Abs(x))))), sigmoid(x)};
    case Activation::sigmoid: {
      const Vec y = sigmoid(x);
      return {y, hn::Mul(y, hn::Sub(one, y))};
    }
    case Activation::tanh: {
      const Vec y = hn::Tanh(d, x);
      return {y, hn::NegMulAdd(y, y, one)};
    }
  }
  return {x, one};
}

void activate(Activation activation, std::span<float> values, float* slopes) {
  for (std::size_t i = 0; i < values.size(); i += lanes) {
    const Vec x = hn::Load(d, &values[i]);
    const Activated result = activated(activation, x);
    hn::Store(hn::IfThenElse(hn::IsNaN(x), x, result.value), d, &values[i]);
    if (slopes != nullptr) hn::Store(result.slope, d, slopes + i);
  }
}

void scale_by(std::span<float> gradients, const float* slopes) {
  for (std::size_t i = 0; i < gradients.size(); i += lanes) {
    hn::Store(hn::Mul(hn::Load(d, &gradients[i]), hn::Load(d, slopes + i)), d, &gradients[i]);
  }
}

void zero_where_inactive(std::span<float> gradients, const float* relu_outputs) {
  for (std::size_t i = 0; i < gradients.size(); i += lanes) {
    const auto active = hn::Gt(hn::Load(d, relu_outputs + i), hn::Zero(d));
    hn::Store(hn::IfThenElseZero(active, hn::Load(d, &gradients[i])), d, &gradients[i]);
  }
}

float to_chances(std::span<float> logits, const float* support) {
  const Vec least = splat(-INFINITY);
  const auto logits_at = [&](std::size_t i, std::size_t count) HWY_ATTR {
    return hn::IfThenElse(hn::FirstN(d, count), load_some(&logits[i], count), least);
  };
  Vec largest = least;
  for_each_vector(logits.size(),
                  [&](std::size_t i, std::size_t count) HWY_ATTR { largest = hn::Max(largest, logits_at(i, count)); });
  largest = hn::MaxOfLanes(d, largest);
  Vec sum = hn::Zero(d);
  Vec mean = hn::Zero(d);
  for_each_vector(logits.size(), [&](std::size_t i, std::size_t count) HWY_ATTR {
    const Vec x = hn::Sub(logits_at(i, count), largest);
    const Vec odds = hn::IfThenElse(hn::IsNaN(x), x, exp_of_negative(x));
    store_some(odds, &logits[i], count);
    sum = hn::Add(sum, odds);
    mean = hn::MulAdd(odds, load_some(support + i, count), mean);
  });
  const float share = 1 / total(sum);
  for (float& chance : logits) chance *= share;
  return total(mean) * share;
}
