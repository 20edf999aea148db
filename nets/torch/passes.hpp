// Running a pass of a net on its device.
#pragma once

#include <functional>
#include <map>

#include "nets/estimator.hpp"
#include "nets/torch/tensors.hpp"

namespace knurl::torch_backend {

/// On a GPU, launching a small net's kernels takes longer than they do. So a pass that keeps coming back is captured as
/// a CUDA graph, which launches them all at once.
class Passes {
 public:
  /// It may read only its arguments, and tensors that are never replaced. It must not wait for the device.
  using Pass = std::function<Tensors(const Tensors&)>;

  /// `trains` says which of the spec's two kinds of pass it is for.
  Passes(const EstimatorSpec& spec, c10::Device device, bool trains);

  /// Moves `given` to the device, but for any that is undefined. `constants` are all the numbers in `pass` that may
  /// change. The results last until the next call.
  [[nodiscard]] Tensors run(std::size_t rows, const Tensors& given, std::vector<double> constants, const Pass& pass);

 private:
  struct Graph {
    std::int64_t uses = 0;
    Tensors inputs;
    Tensors results;
    std::function<void()> replay;
  };

  const EstimatorSpec& spec_;
  c10::Device device_;
  bool captures_;
  /// By their constants, and their inputs' types and sizes.
  std::map<std::vector<double>, Graph> graphs_;
};

[[nodiscard]] Tensors moved_to(c10::Device device, Tensors host);

}  // namespace knurl::torch_backend
