// Choosing and loading a back end.
#pragma once

#include <memory>
#include <string>

#include "nets/estimator.hpp"
#include "nets/fused/kernels.hpp"
#include "nets/gpu.hpp"

namespace knurl {

struct BackendChoice {
  /// Never `automatic`.
  Backend backend;
  /// For the log: what was chosen, why, and on how many threads.
  std::string account;
  /// Null for the CPU.
  const Gpu* gpu = nullptr;
};

/// Throws OptionError if the back end or device that is wanted cannot run it.
[[nodiscard]] BackendChoice choose_backend(const RunOptions& run, const EstimatorSpec& spec);

/// Those that KNURL_KERNELS names, or else the best.
[[nodiscard]] const fused::Kernels& chosen_kernels();

[[nodiscard]] std::size_t threads_for(const EstimatorSpec& spec);

/// About the most that an estimator uses on any back end, saving and loading included.
[[nodiscard]] double estimator_bytes(const EstimatorSpec& spec);

/// Its weights are 0 until they are set.
[[nodiscard]] std::unique_ptr<Estimator> make_estimator(Backend backend, const EstimatorSpec& spec);
[[nodiscard]] std::unique_ptr<Estimator> make_estimator(const RunOptions& run, EstimatorSpec spec);

/// The same options, but for the CPU.
[[nodiscard]] RunOptions on_cpu(RunOptions run);
/// For a net that only acts, on a few rows at a time. Where `fused` can run it, that is faster than a GPU.
[[nodiscard]] RunOptions for_acting(const RunOptions& run, const EstimatorSpec& spec);

/// What the `torch` back end's library exports.
extern "C" Estimator* knurl_make_torch_estimator(const EstimatorSpec& spec);

}  // namespace knurl
