#include "nets/torch/passes.hpp"

#include <algorithm>

#include "nets/backends.hpp"

namespace knurl::torch_backend {
namespace {

constexpr std::size_t most_graphs = 8;
/// Capturing costs a few passes, and LibTorch must have set up its libraries by then.
constexpr std::int64_t plain_uses = 3;

/// A program's own code runs on the host, and outside training an embedding waits to check its ids.
bool can_capture(const EstimatorSpec& spec, bool trains) {
  const auto waits = [&](const LayerPlan& layer) {
    return is_one_of<CustomLayer>(layer.options) || layer.state_size > 0 ||
           (!trains && is_one_of<Embedding>(layer.options));
  };
  const auto is_own = [](const Term& term) { return static_cast<bool>(term.loss.code); };
  if (spec.gpu == nullptr || capture_graph == nullptr) return false;
  // Each graph keeps the memory of its pass.
  const bool fits = 4 * most_graphs * estimator_bytes(spec) < static_cast<double>(spec.gpu->free_bytes());
  return fits && std::ranges::none_of(spec.net.layers, waits) && std::ranges::none_of(spec.terms, is_own);
}

}  // namespace

Tensors moved_to(c10::Device device, Tensors host) {
  for (Tensor& one : host) {
    if (one.defined()) one = moved_to(device, one);
  }
  return host;
}

Passes::Passes(const EstimatorSpec& spec, c10::Device device, bool trains)
    : spec_(spec), device_(device), captures_(can_capture(spec, trains)) {}

Tensors Passes::run(std::size_t rows, const Tensors& given, std::vector<double> constants, const Pass& pass) {
  if (!captures_ || rows > spec_.batch_size) return pass(moved_to(device_, given));
  for (const Tensor& one : given) {
    constants.push_back(one.defined() ? static_cast<double>(one.scalar_type()) : -1);
    constants.push_back(static_cast<double>(one.numel()));
  }
  if (graphs_.size() == most_graphs && !graphs_.contains(constants)) {
    graphs_.erase(std::ranges::min_element(graphs_, {}, [](const auto& entry) { return entry.second.uses; }));
  }
  Graph& graph = graphs_[constants];
  if (++graph.uses <= plain_uses) return pass(moved_to(device_, given));
  if (!graph.replay) {
    graph.inputs = moved_to(device_, given);
    graph.replay = capture_graph(*spec_.gpu, [&] { graph.results = pass(graph.inputs); });
    return graph.results;
  }
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i].defined()) graph.inputs[i].copy_(pinned(given[i]), true);
  }
  graph.replay();
  return graph.results;
}

}  // namespace knurl::torch_backend
