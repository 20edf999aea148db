#include "nets/fused/graph.hpp"

#include <algorithm>
#include <functional>

namespace knurl::fused {
namespace {

LayerPlan as_dense(LayerPlan plan) {
  const Conv1d convolution = std::get<Conv1d>(plan.options);
  plan.options = Dense{convolution.filters, convolution.activation, convolution.l1, convolution.l2};
  plan.input_shape = {plan.input_shape.back()};
  plan.shape = {plan.shape.back()};
  return plan;
}

/// Where an element of a link is in its source, which for a part is the whole input.
std::size_t place_in_source(const NetInput& input, const Link& link, std::size_t element) {
  if (link.from != Link::From::part) return element;
  const std::size_t steps = input.has_steps ? input.shape.front() : 1;
  const std::size_t width = elements_in(link.shape) / steps;
  return element / width * (elements_in(input.shape) / steps) + input.parts[link.index].offset + element % width;
}

/// And where it is among the layer's inputs. `before` counts those of earlier links, or their channels.
std::size_t place_in_layer(const LayerPlan& plan, const Link& link, std::size_t before, std::size_t element) {
  const std::size_t channels = link.shape.back();
  const std::size_t places = elements_in(link.shape) / channels;
  if (!plan.flattens) return element / channels * (plan.inputs() / places) + before + element % channels;
  return before + (link.is_map ? element % channels * places + element / channels : element);
}

/// Its one link is all of its source, in the same order.
bool keeps_order(const LayerPlan& plan, const NetInput& input) {
  const Link& link = plan.links.front();
  const bool is_whole = link.from != Link::From::part || plan.inputs() == elements_in(input.shape);
  return plan.links.size() == 1 && is_whole && !(plan.flattens && link.is_map && link.shape.back() > 1);
}

}  // namespace

Graph::Graph(const EstimatorSpec& spec, const Kernels& kernels)
    : in_(spec.batch_size, spec.net.inputs()), in_gradient_(spec.optimizer ? spec.batch_size : 0, spec.net.inputs()) {
  for (const LayerPlan& plan : spec.net.layers) {
    const bool is_alias = is_one_of<Flatten, Reshape>(plan.options) && keeps_order(plan, spec.net.input);
    if (!is_alias) add(plan, spec, kernels);
    sources_.push_back(is_alias ? source_of(plan.links.front()) : nodes.size());
  }
  if (sources_.back() != nodes.size() || nodes.back().group > 1) {
    const Shape row{spec.net.layers.back().outputs()};
    add(own_plans_.emplace_back(
            LayerPlan{"outputs", Flatten{}, {{Link::From::layer, sources_.size() - 1, row}}, row, true, row}),
        spec, kernels);
    nodes.back().plan = nullptr;
  }
  read_in_place();
}

void Graph::add(const LayerPlan& plan, const EstimatorSpec& spec, const Kernels& kernels) {
  const std::size_t group = is_pointwise(plan.options) ? plan.shape.front() : 1;
  const LayerPlan& own = is_pointwise(plan.options) ? own_plans_.emplace_back(as_dense(plan)) : plan;
  const std::size_t rows = spec.batch_size * group;
  Node node{&plan, make_layer({own, kernels, rows, spec.optimizer.has_value()}), group};
  node.in = Buffer(rows, own.inputs());
  if (spec.optimizer) node.in_gradient = node.in;

  const Values target{node.in.matrix(), group};
  std::size_t before = 0;
  for (const Link& link : plan.links) {
    std::vector<Run>& runs = node.routes.emplace_back(Route{source_of(link), {}}).runs;
    const Values source = values(source_of(link), 0);
    for (std::size_t element = 0, count = elements_in(link.shape); element < count; ++element) {
      const std::size_t from = source.offset(place_in_source(spec.net.input, link, element));
      const std::size_t to = target.offset(place_in_layer(plan, link, before, element));
      const bool goes_on =
          !runs.empty() && runs.back().from + runs.back().size == from && runs.back().to + runs.back().size == to;
      goes_on ? void(++runs.back().size) : runs.push_back({from, to, 1});
    }
    before += plan.flattens ? elements_in(link.shape) : link.shape.back();
  }
  nodes.push_back(std::move(node));
}

/// A node's gradient replaces that of what it reads in place, so it must be the only reader.
void Graph::read_in_place() {
  std::vector<std::size_t> readers(nodes.size() + 1);
  for (const Node& node : nodes) {
    for (const Route& route : node.routes) ++readers[route.source];
  }
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    Node& node = nodes[i];
    const Values source = values(i, 0);
    const Route& route = node.routes.front();
    if (node.routes.size() > 1 || route.source != i || readers[i] > 1 || source.group != node.group ||
        source.matrix.columns != node.in.matrix().columns ||
        !std::ranges::all_of(route.runs, [](const Run& run) { return run.from == run.to; })) {
      continue;
    }
    node.routes.clear();
    node.in = node.in_gradient = {};
  }
}

Graph::Values Graph::values(std::size_t source, std::size_t rows) const {
  if (source == 0) return {in_.top(rows)};
  const Node& node = nodes[source - 1];
  return {node.layer->out(rows * node.group), node.group};
}

Graph::Values Graph::gradients(std::size_t source, std::size_t rows) const {
  if (source == 0) return {in_gradient_.top(rows)};
  const Node& node = nodes[source - 1];
  return {node.layer->out_gradient(rows * node.group), node.group};
}

Matrix Graph::gather(std::size_t node, std::size_t rows) const {
  if (nodes[node].routes.empty()) return values(node, rows).matrix;
  const Values target{nodes[node].in.top(rows * nodes[node].group), nodes[node].group};
  for (const auto& [from, runs] : nodes[node].routes) {
    const Values source = values(from, rows);
    for (std::size_t row = 0; row < rows; ++row) {
      for (const Run& run : runs) std::copy_n(source.example(row) + run.from, run.size, target.example(row) + run.to);
    }
  }
  return target.matrix;
}

Matrix Graph::backward(std::size_t rows, Wanted wanted, double& loss) const {
  const std::size_t first_source = wanted == Wanted::inputs ? 0 : 1;
  for (std::size_t source = first_source; source < nodes.size(); ++source) {
    if (!nodes[source].routes.empty()) std::ranges::fill(gradients(source, rows).matrix.with_padding(), 0.0F);
  }
  for (std::size_t i = nodes.size(); i-- > 0;) {
    const Node& node = nodes[i];
    if (node.routes.empty()) {
      loss += node.layer->backward(values(i, rows).matrix, i >= first_source ? gradients(i, rows).matrix : Matrix(),
                                   wanted);
      continue;
    }
    const auto is_wanted = [&](const Route& route) { return route.source >= first_source; };
    const Values own{node.in_gradient.top(rows * node.group), node.group};
    loss += node.layer->backward(node.in.top(rows * node.group),
                                 std::ranges::any_of(node.routes, is_wanted) ? own.matrix : Matrix(), wanted);
    for (const Route& route : node.routes) {
      for (std::size_t row = 0; row < rows && is_wanted(route); ++row) {
        float* sums = gradients(route.source, rows).example(row);
        for (const auto& [from, to, size] : route.runs) {
          std::transform(sums + from, sums + from + size, own.example(row) + to, sums + from, std::plus());
        }
      }
    }
  }
  return wanted == Wanted::inputs ? in_gradient_.top(rows) : Matrix();
}

}  // namespace knurl::fused
