#include "knurl/nets/backends.hpp"

#include <fmt/format.h>

#include "knurl/core/host.hpp"
#include "knurl/nets/fused/fused_estimator.hpp"

namespace knurl {
namespace {

/// LibTorch takes longer to load than a small agent takes to train, so only its users pay for it.
std::unique_ptr<Estimator> make_torch_estimator(const EstimatorSpec& spec) {
  const std::filesystem::path library = parts_folder() / "backend_torch.so";
  if (!exists(library)) {
    throw OptionError("run.backend", "found torch, but Knurl was built without LibTorch; use fused");
  }
  void* make = nullptr;
  try {
    make = load_function(library, "knurl_make_torch_estimator");
  } catch (const InputError& error) {
    throw OptionError("run.backend", fmt::format("found torch, but LibTorch does not load: {}", error.what()));
  }
  if (make == nullptr) throw Error(fmt::format("{} is not Knurl's back end", library.string()));
  return std::unique_ptr<Estimator>(reinterpret_cast<decltype(&knurl_make_torch_estimator)>(make)(spec));
}

}  // namespace

BackendChoice choose_backend(const RunOptions& options) {
  if (options.backend == Backend::torch) {
    return {Backend::torch, fmt::format("torch, {} thread{}", options.threads, options.threads == 1 ? "" : "s")};
  }
  return {Backend::fused,
          fmt::format("fused ({}), 1 thread{}", fused::best_kernels().target,
                      options.backend == Backend::automatic ? "; chosen as the fastest that runs every layer" : "")};
}

double estimator_bytes(const EstimatorSpec& spec) {
  // In training: the four slots, a transposed copy, and two copies while saving. For each row: outputs, slopes,
  // gradients and normalised values.
  const double copies = spec.optimizer ? 7 : 2;
  const double row_copies = spec.optimizer ? 4 : 1;
  const auto rows = static_cast<double>(spec.batch_size);
  double floats = rows * static_cast<double>(fused::stride_for(spec.net.inputs()));
  for (const LayerPlan& layer : spec.net.layers) {
    const std::size_t weight_rows = layer.parameters() / layer.outputs;
    floats += (copies * static_cast<double>(weight_rows) + row_copies * rows) *
              static_cast<double>(fused::stride_for(layer.outputs));
  }
  return floats * sizeof(float);
}

std::unique_ptr<Estimator> make_estimator(Backend backend, const EstimatorSpec& spec) {
  return backend == Backend::torch ? make_torch_estimator(spec) : fused::make_estimator(spec, fused::best_kernels());
}

}  // namespace knurl
