// The tuned back end, for the CPU.
#pragma once

#include <memory>

#include "nets/estimator.hpp"
#include "nets/fused/kernels.hpp"

namespace knurl::fused {

/// The first thing in `spec` that this back end cannot run, in words.
[[nodiscard]] std::optional<std::string> find_obstacle(const EstimatorSpec& spec);

[[nodiscard]] std::unique_ptr<Estimator> make_estimator(const EstimatorSpec& spec, const Kernels& kernels);

}  // namespace knurl::fused
