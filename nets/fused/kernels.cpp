#include "nets/fused/kernels.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "nets/estimator.hpp"

// Keep AVX-512, AVX2, SSE4, NEON and the portable fallback. The others add nothing for float32, or have vectors of no
// fixed size, which cannot form a tile of registers.
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | HWY_NEON | HWY_EMU128 | HWY_SCALAR))
#define HWY_COMPILE_ALL_ATTAINABLE

// Highway includes this file again for each target, and with it the *-inl.hpp files, which so have no guards.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "nets/fused/kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace knurl::fused::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> d;
using Vec = hn::Vec<hn::ScalableTag<float>>;
constexpr std::size_t lanes = hn::MaxLanes(d);

HWY_INLINE Vec splat(double value) { return hn::Set(d, static_cast<float>(value)); }
HWY_INLINE float total(Vec values) { return hn::GetLane(hn::SumOfLanes(d, values)); }

/// Calls `use` with where each vector of `size` numbers begins, and how many of them it has.
template <class Use>
HWY_INLINE void for_each_vector(std::size_t size, const Use& use) {
  std::size_t i = 0;
  for (; i + lanes <= size; i += lanes) use(i, lanes);
  if (i < size) use(i, size - i);
}

/// The other lanes are 0.
HWY_INLINE Vec load_some(const float* from, std::size_t count) {
  if (count == lanes) return hn::LoadU(d, from);
  if constexpr (HWY_MEM_OPS_MIGHT_FAULT == 0) return hn::MaskedLoad(hn::FirstN(d, count), d, from);
  HWY_ALIGN float some[lanes]{};
  hn::SafeCopyN(count, d, from, some);
  return hn::Load(d, some);
}

HWY_INLINE void store_some(Vec values, float* to, std::size_t count) {
  if (count == lanes) return hn::StoreU(values, d, to);
  if constexpr (HWY_MEM_OPS_MIGHT_FAULT == 0) return hn::BlendedStore(values, hn::FirstN(d, count), d, to);
  HWY_ALIGN float all[lanes];
  hn::Store(values, d, all);
  hn::SafeCopyN(count, d, all, to);
}

#include "nets/fused/activation-inl.hpp"
#include "nets/fused/arrange-inl.hpp"
#include "nets/fused/cell-inl.hpp"
#include "nets/fused/normalize-inl.hpp"
#include "nets/fused/picture-inl.hpp"
#include "nets/fused/product-inl.hpp"
#include "nets/fused/rounded_product-inl.hpp"
#include "nets/fused/update-inl.hpp"

const Kernels* table() {
  static const Kernels kernels{.target = HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET),
                               .multiply = multiply,
                               .multiply_bf16 = bf16_kernel(),
                               .multiply_narrow = multiply_narrow,
                               .find_nonzeros = find_nonzeros,
                               .transpose_nonzeros = transpose_nonzeros,
                               .pack = pack,
                               .unpack = unpack,
                               .transpose = transpose,
                               .sum_columns = sum_columns,
                               .copy_rows = copy_rows,
                               .widen_rows = widen_rows,
                               .unfold = unfold,
                               .fold = fold,
                               .pool = pool,
                               .pool_back = pool_back,
                               .sum_channels = sum_channels,
                               .scale_channels = scale_channels,
                               .to_chances = to_chances,
                               .activate = activate,
                               .scale_by = scale_by,
                               .zero_where_inactive = zero_where_inactive,
                               .normalize = normalize,
                               .normalize_back = normalize_back,
                               .run_cell = run_cell,
                               .run_cell_back = run_cell_back,
                               .penalize = penalize,
                               .clamp = clamp,
                               .sum_of_squares = sum_of_squares,
                               .update = update,
                               .blend = blend};
  return &kernels;
}

}  // namespace
}  // namespace knurl::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace knurl::fused {

HWY_EXPORT(table);

const Kernels& best_kernels() { return *HWY_DYNAMIC_DISPATCH(table)(); }

std::vector<const Kernels*> all_kernels() {
  std::vector<const Kernels*> all;
  for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    all.push_back(&best_kernels());
  }
  hwy::SetSupportedTargetsForTest(0);
  return all;
}

}  // namespace knurl::fused
#endif
