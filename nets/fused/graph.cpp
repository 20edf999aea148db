#include "nets/fused/graph.hpp"

#include <algorithm>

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
  if (plan.flattens) return before + (link.is_map ? element % channels * places + element / channels : element);
  const std::size_t joined = element / channels * (plan.inputs() / places) + before + element % channels;
  if (!is_one_of<ChannelsLast>(plan.options)) return joined;
  const std::size_t plane = plan.inputs() / plan.input_shape.front();
  const std::size_t each = plan.shape.back() / plan.input_shape.front();
  return joined % plane / each * plan.shape.back() + joined / plane * each + joined % each;
}

void extend(std::vector<Graph::Run>& runs, std::size_t from, std::size_t to) {
  if (!runs.empty() && runs.back().from + runs.back().size == from && to > runs.back().to) {
    Graph::Run& run = runs.back();
    if (run.size == 1) run.step = to - run.to;
    if (run.to + run.size * run.step == to) return void(++run.size);
  }
  runs.push_back({from, to, 1});
}

/// Its one link is all of its source, in the same order.
bool keeps_order(const LayerPlan& plan, const NetInput& input) {
  const Link& link = plan.links.front();
  const bool is_whole = link.from != Link::From::part || plan.inputs() == elements_in(input.shape);
  return plan.links.size() == 1 && is_whole && !(plan.flattens && link.is_map && link.shape.back() > 1);
}

/// The convolution after it can read the planes where they are.
bool only_feeds_convolution(const NetPlan& net, std::size_t index) {
  const LayerPlan* next = net.only_reader_of(index);
  return next != nullptr && is_one_of<Conv2d>(next->options) && next->input_shape == net.layers[index].shape;
}

}  // namespace

Graph::Graph(const EstimatorSpec& spec, const Engine& engine)
    : engine_(engine),
      in_(spec.batch_size, spec.net.inputs()),
      in_gradient_(spec.optimizer ? spec.batch_size : 0, spec.net.inputs()) {
  std::size_t planes = 1;
  for (const LayerPlan& plan : spec.net.layers) {
    const bool has_planes = is_one_of<ChannelsLast>(plan.options) && only_feeds_convolution(spec.net, sources_.size());
    const bool is_alias =
        (has_planes || is_one_of<Flatten, Reshape>(plan.options)) && keeps_order(plan, spec.net.input);
    if (!is_alias) add(plan, spec, planes);
    planes = has_planes && is_alias ? plan.input_shape.front() : 1;
    sources_.push_back(is_alias ? source_of(plan.links.front()) : nodes.size());
  }
  if (sources_.back() != nodes.size() || nodes.back().group > 1) {
    const Shape row{spec.net.layers.back().outputs()};
    add(own_plans_.emplace_back(
            LayerPlan{"outputs", Flatten{}, {{Link::From::layer, sources_.size() - 1, row}}, row, true, row}),
        spec);
    nodes.back().plan = nullptr;
  }
  read_in_place();
  takes_bytes_ = nodes.front().routes.empty() && is_one_of<Conv1d, Conv2d>(nodes.front().layer->plan.options) &&
                 std::ranges::none_of(spec.net.output_layers, [&](std::size_t layer) { return sources_[layer] == 0; });
}

void Graph::add(const LayerPlan& plan, const EstimatorSpec& spec, std::size_t planes) {
  const std::size_t group = is_pointwise(plan.options) ? plan.shape.front() : 1;
  const LayerPlan& own = is_pointwise(plan.options) ? own_plans_.emplace_back(as_dense(plan)) : plan;
  const std::size_t rows = spec.batch_size * group;
  Node node{&plan, make_layer({own, engine_, rows, spec.optimizer.has_value(), planes}), group};
  node.in = Buffer(rows, own.inputs());
  if (spec.optimizer) node.in_gradient = node.in;

  const Values target{node.in.matrix(), group};
  std::size_t before = 0;
  const bool is_sum = is_one_of<Residual>(plan.options);
  bool learns = plan.trains && plan.parameters() > 0;
  for (const Link& link : plan.links) {
    Route& route = node.routes.emplace_back(Route{source_of(link), {}, is_sum && !node.routes.empty()});
    const Values source = values(route.source, 0);
    for (std::size_t element = 0, count = elements_in(link.shape); element < count; ++element) {
      extend(route.runs, source.offset(place_in_source(spec.net.input, link, element)),
             target.offset(place_in_layer(plan, link, before, element)));
    }
    if (!is_sum) before += plan.flattens ? elements_in(link.shape) : link.shape.back();
    learns = learns || learns_[route.source];
  }
  learns_.push_back(learns);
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
        !std::ranges::all_of(route.runs, [](const Run& run) { return run.from == run.to && run.step == 1; })) {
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
  engine_.share(rows, nodes[node].group * target.matrix.columns, [&](std::size_t first, std::size_t count) {
    for (const auto& [origin, runs, adds] : nodes[node].routes) {
      const Values source = values(origin, rows);
      for (std::size_t row = first; row < first + count; ++row) {
        for (const auto [from, to, size, step] : runs) {
          const float* given = source.example(row) + from;
          float* own = target.example(row) + to;
          for (std::size_t i = 0; i < size; ++i) own[i * step] = adds ? own[i * step] + given[i] : given[i];
        }
      }
    }
  });
  return target.matrix;
}

void Graph::scatter(const Node& node, const Route& route, std::size_t rows) const {
  const Values own{node.in_gradient.top(rows * node.group), node.group};
  const Values source = gradients(route.source, rows);
  engine_.share(rows, node.group * own.matrix.columns, [&](std::size_t first, std::size_t count) {
    for (std::size_t row = first; row < first + count; ++row) {
      for (const auto [from, to, size, step] : route.runs) {
        const float* found = own.example(row) + to;
        float* sums = source.example(row) + from;
        for (std::size_t i = 0; i < size; ++i) sums[i] += found[i * step];
      }
    }
  });
}

Matrix Graph::backward(std::size_t rows, Wanted wanted) const {
  const auto is_wanted = [&](std::size_t source) { return wanted == Wanted::inputs || learns_[source]; };
  for (std::size_t source = 0; source < nodes.size(); ++source) {
    if (is_wanted(source) && !nodes[source].routes.empty()) {
      std::ranges::fill(gradients(source, rows).matrix.with_padding(), 0.0F);
    }
  }
  for (std::size_t i = nodes.size(); i-- > 0;) {
    const Node& node = nodes[i];
    if (!is_wanted(i + 1)) continue;
    const Wanted own = node.layer->plan.trains ? wanted : Wanted::inputs;
    if (node.routes.empty()) {
      node.layer->backward(values(i, rows).matrix, is_wanted(i) ? gradients(i, rows).matrix : Matrix(), own);
      continue;
    }
    const bool passes_on = std::ranges::any_of(node.routes, is_wanted, &Route::source);
    node.layer->backward(node.in.top(rows * node.group), passes_on ? node.in_gradient.top(rows * node.group) : Matrix(),
                         own);
    for (const Route& route : node.routes) {
      if (is_wanted(route.source)) scatter(node, route, rows);
    }
  }
  return wanted == Wanted::inputs ? in_gradient_.top(rows) : Matrix();
}

}  // namespace knurl::fused
