#pragma once

#include <vector>

#include "nets/estimator.hpp"

namespace knurl::test {

/// Those that this build has.
inline std::vector<Backend> backends() {
#ifdef KNURL_HAS_TORCH
  return {Backend::fused, Backend::torch};
#else
  return {Backend::fused};
#endif
}

inline std::vector<float> noise(Random& random, std::size_t count, double scale) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>((2 * random.uniform() - 1) * scale);
  return values;
}

inline NetPlan plan_flat(const NetOptions& options, std::size_t inputs, std::size_t outputs) {
  return plan_net(options, {{inputs}}, outputs);
}

/// With one loss, on every output.
inline EstimatorSpec fitting(const NetPlan& net, const LossOptions& loss, const OptimizerOptions& optimizer,
                             std::size_t rows) {
  return {.net = net, .optimizer = optimizer, .batch_size = rows, .terms = {{"loss", {loss}, 0, net.outputs()}}};
}

}  // namespace knurl::test
