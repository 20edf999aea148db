#include "nets/shapes.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace knurl {
namespace {

using Start = ParameterPlan::Start;

constexpr double most_outputs = 1 << 28;

std::size_t as_size(std::int64_t number) { return static_cast<std::size_t>(number); }
double bound_for(std::size_t fan_in) { return 1 / std::sqrt(static_cast<double>(fan_in)); }

void check_size(const Shape& shape) {
  double elements = 1;
  for (const std::size_t extent : shape) elements *= static_cast<double>(extent);
  if (elements >= 1 && elements <= most_outputs) return;
  throw InputError(fmt::format("its output would be {}; expected 1 to {} numbers for each row", shape, most_outputs));
}

void flatten_links(LayerPlan& layer) {
  layer.flattens = true;
  layer.is_map = false;
  layer.input_shape = {0};
  for (const Link& link : layer.links) layer.input_shape[0] += elements_in(link.shape);
}

/// Along the channels where the other axes agree, and otherwise flattened.
void join_links(LayerPlan& layer) {
  const Link& first = layer.links.front();
  layer.input_shape = first.shape;
  layer.input_shape.back() = 0;
  layer.is_map = first.is_map;
  for (const Link& link : layer.links) {
    if (!std::equal(link.shape.begin(), link.shape.end() - 1, first.shape.begin(), first.shape.end() - 1)) {
      return flatten_links(layer);
    }
    layer.input_shape.back() += link.shape.back();
  }
}

/// An input with no axis of channels has one channel.
void view_with_axes(LayerPlan& layer, std::size_t axes) {
  if (layer.input_shape.size() == axes) layer.input_shape.push_back(1);
  if (layer.input_shape.size() != axes + 1) {
    throw InputError(fmt::format("its input is {}; expected {}, which a reshape layer can make", layer.input_shape,
                                 axes == 1 ? "[steps, channels]" : "[height, width, channels]"));
  }
  layer.shape = layer.input_shape;
  layer.is_map = true;
}

void spread(std::vector<std::int64_t>& sizes, std::size_t axes, std::string_view name) {
  if (sizes.size() == 1) sizes = std::vector(axes, sizes.front());
  if (sizes.size() != axes) {
    throw InputError(
        fmt::format("its {} is {}; expected one number, or one for each of its {} axes", name, sizes, axes));
  }
}

std::size_t count_places(const LayerPlan& layer, std::size_t axis, const auto& window, const auto& strides) {
  if (as_size(window[axis]) > layer.input_shape[axis]) {
    throw InputError(fmt::format("its window of {} is larger than its input, {}", window, layer.input_shape));
  }
  return (layer.input_shape[axis] - as_size(window[axis])) / as_size(strides[axis]) + 1;
}

void infer(Dense& dense, LayerPlan& layer) {
  flatten_links(layer);
  layer.shape = {as_size(dense.units)};
  const double bound = bound_for(layer.inputs());
  layer.arrays = {{"weight", {layer.outputs(), layer.inputs()}, Start::uniform, bound},
                  {"bias", layer.shape, Start::uniform, bound}};
}

void infer(LayerNorm& /*norm*/, LayerPlan& layer) {
  layer.arrays = {{"weight", {layer.inputs()}, Start::constant, 1}, {"bias", {layer.inputs()}, Start::constant, 0}};
}

template <int Axes, bool Transposed>
void infer(Convolution<Axes, Transposed>& convolution, LayerPlan& layer) {
  view_with_axes(layer, Axes);
  spread(convolution.kernel_size, Axes, "kernel_size");
  spread(convolution.strides, Axes, "strides");
  const bool keeps_size = convolution.padding == Padding::same;
  const std::size_t filters = as_size(convolution.filters);
  Shape weight{filters, layer.input_shape.back()};
  if (Transposed) std::swap(weight[0], weight[1]);
  for (std::size_t axis = 0; axis < Axes; ++axis) {
    const std::size_t size = layer.input_shape[axis];
    const std::size_t kernel = as_size(convolution.kernel_size[axis]);
    const std::size_t stride = as_size(convolution.strides[axis]);
    weight.push_back(kernel);
    if (Transposed) {
      layer.shape[axis] = keeps_size ? size * stride : (size - 1) * stride + kernel;
    } else {
      layer.shape[axis] = keeps_size ? (size + stride - 1) / stride
                                     : count_places(layer, axis, convolution.kernel_size, convolution.strides);
    }
  }
  layer.shape.back() = filters;
  const double bound = bound_for(elements_in(weight) / weight[0]);
  layer.arrays = {{"weight", weight, Start::uniform, bound}, {"bias", {filters}, Start::uniform, bound}};
}

template <int Axes, bool Averages>
void infer(Pooling<Axes, Averages>& pooling, LayerPlan& layer) {
  view_with_axes(layer, Axes);
  if (pooling.strides.empty()) pooling.strides = pooling.pool_size;
  spread(pooling.pool_size, Axes, "pool_size");
  spread(pooling.strides, Axes, "strides");
  for (std::size_t axis = 0; axis < Axes; ++axis) {
    layer.shape[axis] = pooling.padding == Padding::same
                            ? (layer.input_shape[axis] - 1) / as_size(pooling.strides[axis]) + 1
                            : count_places(layer, axis, pooling.pool_size, pooling.strides);
  }
}

template <bool Averages>
void infer(GlobalPooling<Averages>& /*pooling*/, LayerPlan& layer) {
  if (layer.input_shape.size() < 2) {
    throw InputError(fmt::format("its input is {}; expected a picture or a sequence", layer.input_shape));
  }
  layer.shape = {layer.input_shape.back()};
  layer.is_map = false;
}

void infer(Flatten& /*flatten*/, LayerPlan& layer) {
  flatten_links(layer);
  layer.shape = layer.input_shape;
}

void infer(Reshape& reshape, LayerPlan& layer) {
  layer.shape.assign(reshape.shape.begin(), reshape.shape.end());
  layer.is_map = false;
  check_size(layer.shape);
  if (layer.shape.empty() || layer.outputs() != layer.inputs()) {
    throw InputError(fmt::format("its input is {}, or {} numbers; expected the {} of {}", layer.input_shape,
                                 layer.inputs(), layer.outputs(), layer.shape));
  }
}

void infer(ChannelsLast& /*layer*/, LayerPlan& layer) {
  const Shape& in = layer.input_shape;
  if (in.size() < 2 || in.size() > 4) throw InputError(fmt::format("its input is {}; expected 2 to 4 axes", in));
  layer.shape.assign(in.begin() + 1, in.end());
  if (in.size() < 4) layer.shape.push_back(1);
  layer.shape.back() *= in.front();
}

void infer(Dropout& /*dropout*/, LayerPlan& /*layer*/) {}

void infer(BatchNorm& /*norm*/, LayerPlan& layer) {
  const Shape channels{layer.shape.back()};
  layer.arrays = {{"weight", channels, Start::constant, 1},
                  {"bias", channels, Start::constant, 0},
                  {"running_mean", channels, Start::constant, 0, true},
                  {"running_var", channels, Start::constant, 1, true}};
}

void infer(Embedding& embedding, LayerPlan& layer) {
  if (embedding.count.value_or(0) == 0) {
    throw InputError("it needs a count, as it does not read ids straight from the data");
  }
  if (layer.shape.back() == 1) layer.shape.pop_back();
  layer.shape.push_back(as_size(embedding.units));
  layer.arrays = {{"weight", {as_size(*embedding.count), layer.shape.back()}, Start::normal}};
}

template <int Gates>
void infer(Recurrent<Gates>& recurrent, LayerPlan& layer) {
  const std::size_t steps = layer.input_shape.front();
  const std::size_t units = as_size(recurrent.units);
  layer.input_shape = {steps, layer.inputs() / steps};
  if (layer.state_size > 0) flatten_links(layer);
  layer.shape = recurrent.return_sequences ? Shape{steps, units} : Shape{units};
  layer.is_map = false;
  for (std::int64_t level = 0; level < recurrent.layers; ++level) {
    const auto add = [&](std::string_view name, Shape shape) {
      layer.arrays.push_back({fmt::format("{}_l{}", name, level), std::move(shape), Start::uniform, bound_for(units)});
    };
    add("weight_ih", {Gates * units, level == 0 ? layer.input_shape.back() : units});
    add("weight_hh", {Gates * units, units});
    add("bias_ih", {Gates * units});
    add("bias_hh", {Gates * units});
  }
}

void infer(Residual& /*sum*/, LayerPlan& layer) {
  layer.input_shape = layer.shape = layer.links.front().shape;
  layer.flattens = false;
  layer.is_map = layer.links.front().is_map;
}

void infer(CustomLayer& /*custom*/, LayerPlan& layer) {
  layer.shape = layer.code->output_shape(layer.input_shape);
  if (layer.shape.empty()) layer.shape = {1};
  layer.is_map = layer.is_map && layer.shape.size() == layer.input_shape.size();
  for (const auto& [name, array] : layer.code->parameters(layer.input_shape)) {
    std::ignore = array.view().as<float>();
    layer.arrays.push_back({name, array.shape(), Start::constant});
  }
}

}  // namespace

void infer_shapes(LayerPlan& layer) {
  join_links(layer);
  layer.shape = layer.input_shape;
  std::visit([&](auto& options) { infer(options, layer); }, layer.options);
  check_size(layer.shape);
}

}  // namespace knurl
