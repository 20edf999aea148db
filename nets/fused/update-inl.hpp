// What turns gradients into new weights. Part of kernels.cpp.

float penalize(std::span<const float> weights, float l1, float l2, float* gradients) {
  const Vec absolute = hn::Set(d, l1);
  const Vec squared = hn::Set(d, l2);
  Vec penalty = hn::Zero(d);
  for (std::size_t i = 0; i < weights.size(); i += lanes) {
    const Vec weight = hn::Load(d, &weights[i]);
    const Vec pull = hn::IfThenZeroElse(hn::Eq(weight, hn::Zero(d)), hn::CopySign(absolute, weight));
    const Vec per_weight = hn::MulAdd(squared, weight, pull);
    penalty = hn::MulAdd(per_weight, weight, penalty);
    hn::Store(hn::Add(hn::Load(d, gradients + i), hn::MulAdd(squared, weight, per_weight)), d, gradients + i);
  }
  return total(penalty);
}

void clamp(std::span<float> values, float limit) {
  for (std::size_t i = 0; i < values.size(); i += lanes) {
    const Vec value = hn::Load(d, &values[i]);
    const auto over = hn::Gt(hn::Abs(value), hn::Set(d, limit));
    hn::Store(hn::IfThenElse(over, hn::CopySign(hn::Set(d, limit), value), value), d, &values[i]);
  }
}

float sum_of_squares(std::span<const float> values) {
  constexpr std::size_t chains = 4;  // Each sum waits for its last addition, so several run side by side.
  Vec sums[chains] = {hn::Zero(d), hn::Zero(d), hn::Zero(d), hn::Zero(d)};
  std::size_t i = 0;
  for (; i + chains * lanes <= values.size(); i += chains * lanes) {
#pragma GCC unroll 4
    for (std::size_t chain = 0; chain < chains; ++chain) {
      const Vec value = hn::Load(d, &values[i + chain * lanes]);
      sums[chain] = hn::MulAdd(value, value, sums[chain]);
    }
  }
  for (; i < values.size(); i += lanes) {
    const Vec value = hn::Load(d, &values[i]);
    sums[0] = hn::MulAdd(value, value, sums[0]);
  }
  return total(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
}

HWY_INLINE Vec load(const float* from) { return hn::Load(d, from); }
HWY_INLINE void store(Vec values, float* to) { hn::Store(values, d, to); }
HWY_INLINE Vec every(float value) { return hn::Set(d, value); }
HWY_INLINE Vec root(Vec x) { return hn::Sqrt(x); }
HWY_INLINE Vec mul_add(Vec one, Vec other, Vec sum) { return hn::MulAdd(one, other, sum); }
HWY_INLINE Vec less_product(Vec from, Vec one, Vec other) { return hn::NegMulAdd(one, other, from); }
#define KNURL_STEP HWY_INLINE
#include "nets/fused/rule-inl.hpp"

/// `step` comes by value, so that the compiler knows that no store changes it.
template <Update::Rule Rule>
void update_by(const Update step, std::span<float> weights, const float* gradients, float* first, float* second) {
  for (std::size_t i = 0; i < weights.size(); i += lanes) {
    step_weights<Rule>(step, &weights[i], load(gradients + i), first + i, second + i);
  }
}

void update(const Update& step, std::span<float> weights, const float* gradients, float* first, float* second) {
  using enum Update::Rule;
  switch (step.rule) {
    case adam: return update_by<adam>(step, weights, gradients, first, second);
    case sgd: return update_by<sgd>(step, weights, gradients, first, second);
    case nesterov: return update_by<nesterov>(step, weights, gradients, first, second);
    case rmsprop: return update_by<rmsprop>(step, weights, gradients, first, second);
  }
}

void blend(std::span<float> values, const float* toward, float share) {
  for (std::size_t i = 0; i < values.size(); i += lanes) {
    const Vec value = hn::Load(d, &values[i]);
    hn::Store(hn::MulAdd(hn::Sub(hn::Load(d, toward + i), value), hn::Set(d, share), value), d, &values[i]);
  }
}
