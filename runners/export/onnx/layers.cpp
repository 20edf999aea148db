// Each layer as ONNX operators. It follows nets/torch/net.cpp.
#include <fmt/format.h>

#include <numbers>

#include "nets/estimator.hpp"
#include "runners/export/onnx/builder.hpp"

namespace knurl::onnx {
namespace {

/// A layer's turn. `x` has its input shape.
struct Turn {
  Builder& builder;
  const portable::Model& model;
  const LayerPlan& layer;
  std::size_t member;
  Name x;
  /// The pieces of the next state so far.
  std::vector<Name>& state;

  [[nodiscard]] const Array& weights(std::size_t index) const { return model.array(layer, index, member); }
  [[nodiscard]] Name array(std::size_t index) const { return builder.constant(weights(index)); }

  /// ONNX has channels first.
  [[nodiscard]] Name on_channels(const char* operation, const std::vector<Name>& arrays,
                                 const Attributes& attributes) const {
    const std::size_t axes = layer.input_shape.size() + 1;
    std::vector inputs{builder.move_axis(x, axes, axes - 1, 1)};
    inputs.insert(inputs.end(), arrays.begin(), arrays.end());
    return builder.move_axis(builder.add(operation, inputs, attributes), axes, 1, axes - 1);
  }
};

Name activate(Builder& builder, Activation activation, const Name& x) {
  switch (activation) {
    case Activation::linear: break;
    case Activation::relu: return builder.add("Relu", {x});
    case Activation::leaky_relu: return builder.add("LeakyRelu", {x}, {{"alpha", static_cast<float>(leaky_slope)}});
    case Activation::elu: return builder.add("Elu", {x});
    case Activation::gelu: {
      const Name curve = builder.add("Erf", {builder.add("Div", {x, builder.real(std::numbers::sqrt2_v<float>)})});
      return builder.add("Mul",
                         {builder.add("Mul", {x, builder.add("Add", {curve, builder.real(1)})}), builder.real(0.5F)});
    }
    case Activation::silu: return builder.add("Mul", {x, builder.add("Sigmoid", {x})});
    case Activation::softplus: return builder.add("Softplus", {x});
    case Activation::sigmoid: return builder.add("Sigmoid", {x});
    case Activation::tanh: return builder.add("Tanh", {x});
  }
  return x;
}

Wholes pads_for(const Wholes& window, Padding padding) {
  Wholes pads(2 * window.size());
  for (std::size_t axis = 0; axis < window.size() && padding == Padding::same; ++axis) {
    pads[axis] = (window[axis] - 1) / 2;
    pads[axis + window.size()] = window[axis] / 2;
  }
  return pads;
}

Name apply(const Dense& /*dense*/, const Turn& turn) {
  return turn.builder.add("Gemm", {turn.x, turn.array(0), turn.array(1)}, {{"transB", std::int64_t{1}}});
}

Name apply(const LayerNorm& norm, const Turn& turn) {
  return turn.builder.add("LayerNormalization",
                          {turn.builder.flat_rows(turn.x, turn.layer.shape), turn.array(0), turn.array(1)},
                          {{"epsilon", static_cast<float>(norm.epsilon)}});
}

template <int Axes>
Name apply(const Convolution<Axes, false>& convolution, const Turn& turn) {
  return turn.on_channels("Conv", {turn.array(0), turn.array(1)},
                          {{"kernel_shape", convolution.kernel_size},
                           {"strides", convolution.strides},
                           {"pads", pads_for(convolution.kernel_size, convolution.padding)}});
}

Name apply(const Conv2dTranspose& convolution, const Turn& turn) {
  Wholes pads(4);
  Wholes more(2);
  for (std::size_t axis = 0; axis < 2 && convolution.padding == Padding::same; ++axis) {
    pads[axis] = leading_cut(convolution, axis);
    const std::int64_t excess = convolution.kernel_size[axis] - convolution.strides[axis] - pads[axis];
    (excess > 0 ? pads[axis + 2] : more[axis]) = std::abs(excess);
  }
  return turn.on_channels("ConvTranspose", {turn.array(0), turn.array(1)},
                          {{"kernel_shape", convolution.kernel_size},
                           {"strides", convolution.strides},
                           {"pads", pads},
                           {"output_padding", more}});
}

template <int Axes, bool Averages>
Name apply(const Pooling<Axes, Averages>& pooling, const Turn& turn) {
  return turn.on_channels(Averages ? "AveragePool" : "MaxPool", {},
                          {{"kernel_shape", pooling.pool_size},
                           {"strides", pooling.strides},
                           {"pads", pads_for(pooling.pool_size, pooling.padding)}});
}

template <bool Averages>
Name apply(const GlobalPooling<Averages>& /*pooling*/, const Turn& turn) {
  const Name places = turn.builder.rows(turn.x, {turn.layer.inputs() / turn.layer.outputs(), turn.layer.outputs()});
  return turn.builder.reduce(Averages ? "ReduceMean" : "ReduceMax", places, 1);
}

Name apply(const Flatten& /*flatten*/, const Turn& turn) { return turn.x; }
Name apply(const Reshape& /*reshape*/, const Turn& turn) { return turn.x; }
Name apply(const Residual& /*sum*/, const Turn& turn) { return turn.x; }
Name apply(const Dropout& /*dropout*/, const Turn& turn) { return turn.x; }

Name apply(const ChannelsLast& /*layer*/, const Turn& turn) {
  const std::size_t axes = turn.layer.input_shape.size() + 1;
  return turn.builder.move_axis(turn.x, axes, 1, axes == 5 ? 3 : axes - 1);
}

Name apply(const BatchNorm& norm, const Turn& turn) {
  return add_step(turn.builder, turn.model.step_of(norm, turn.layer, turn.member), turn.x);
}

Name apply(const Embedding& /*embedding*/, const Turn& turn) {
  return turn.builder.gather(turn.array(0), turn.builder.cast(turn.x, Type::int64), 0);
}

/// The arrays one after another, each with its gates in ONNX's order.
template <int Gates>
Name reordered(const Turn& turn, std::initializer_list<std::size_t> indices) {
  const std::vector<std::size_t> order = Gates == 4 ? Shape{0, 3, 1, 2} : Shape{1, 0, 2};
  std::vector<float> values;
  for (const std::size_t index : indices) {
    const std::span<const float> all = turn.weights(index).view().as<float>();
    const std::size_t size = all.size() / Gates;
    for (const std::size_t gate : order) std::ranges::copy(all.subspan(gate * size, size), std::back_inserter(values));
  }
  Shape shape = turn.layer.arrays[*indices.begin()].shape;
  shape[0] *= indices.size();
  shape.insert(shape.begin(), 1);
  return turn.builder.constant({values, shape});
}

/// One step, from the graph's input `state`.
Name carry_state(const Turn& turn) {
  Builder& builder = turn.builder;
  const std::size_t units = turn.layer.outputs();
  const auto of = [&](const char* operation, const Name& one, const Name& other) {
    return builder.add(operation, {one, other});
  };
  const auto part = [&](const Name& sums, std::size_t gate) { return builder.slice(sums, 1, gate * units, units); };
  const Attributes transposed{{"transB", std::int64_t{1}}};
  const Name before = builder.slice("state", 1, turn.layer.state_offset, turn.layer.state_size);
  const Name from_inputs = builder.add("Gemm", {turn.x, turn.array(0), turn.array(2)}, transposed);
  const Name from_state = builder.add("Gemm", {part(before, 0), turn.array(1), turn.array(3)}, transposed);
  const Name sums = of("Add", from_inputs, from_state);
  const Name gates = builder.add("Sigmoid", {sums});
  if (is_one_of<Gru>(turn.layer.options)) {
    const Name fresh =
        builder.add("Tanh", {of("Add", part(from_inputs, 2), of("Mul", part(gates, 0), part(from_state, 2)))});
    return turn.state.emplace_back(of("Add", fresh, of("Mul", part(gates, 1), of("Sub", before, fresh))));
  }
  const Name added = of("Mul", part(gates, 0), builder.add("Tanh", {part(sums, 2)}));
  const Name cells = of("Add", of("Mul", part(gates, 1), part(before, 1)), added);
  Name shown = of("Mul", part(gates, 3), builder.add("Tanh", {cells}));
  turn.state.insert(turn.state.end(), {shown, cells});
  return shown;
}

template <int Gates>
Name apply(const Recurrent<Gates>& recurrent, const Turn& turn) {
  if (turn.layer.state_size > 0) return carry_state(turn);
  Builder& builder = turn.builder;
  Attributes attributes{{"hidden_size", recurrent.units}};
  if (Gates == 3) attributes["linear_before_reset"] = std::int64_t{1};
  // onnxruntime aborts on an empty batch, so it gets a spare row.
  const Name padded = builder.add("Pad", {turn.x, builder.wholes({0, 0, 0, 1, 0, 0})});
  Name steps = builder.transpose(padded, {1, 0, 2});
  for (std::size_t first = 0; first < turn.layer.arrays.size(); first += 4) {
    const std::vector inputs{steps, reordered<Gates>(turn, {first}), reordered<Gates>(turn, {first + 1}),
                             reordered<Gates>(turn, {first + 2, first + 3})};
    steps = builder.add("Squeeze", {builder.add(Gates == 4 ? "LSTM" : "GRU", inputs, attributes), builder.wholes({1})});
  }
  steps = builder.add("Slice", {steps, builder.wholes({0}), builder.wholes({-1}), builder.wholes({1})});
  return recurrent.return_sequences ? builder.transpose(steps, {1, 0, 2}) : builder.gather(steps, builder.whole(-1), 0);
}

Name apply(const CustomLayer& /*custom*/, const Turn& turn) {
  throw Error(fmt::format("layer {} should have been refused", turn.layer.name));
}

Name part_of(Builder& builder, const NetInput& input, const InputPart& part, const Name& rows) {
  const std::size_t steps = input.has_steps ? input.shape.front() : 1;
  return builder.slice(builder.rows(rows, {elements_in(input.shape) / steps}), 1, part.offset,
                       elements_in(part.shape) / steps);
}

Name add_member(Builder& builder, const portable::Model& model, std::size_t member, const Name& rows,
                std::vector<Name>& state) {
  const NetPlan& net = model.net;
  std::vector<Name> outputs;
  for (const LayerPlan& layer : net.layers) {
    std::vector<Name> pieces;
    for (const Link& link : layer.links) {
      Name piece = link.from == Link::From::layer  ? outputs[link.index]
                   : link.from == Link::From::part ? part_of(builder, net.input, net.input.parts[link.index], rows)
                                                   : rows;
      if (link.from != Link::From::layer) piece = builder.rows(piece, link.shape);
      if (layer.flattens && link.is_map) piece = builder.move_axis(piece, link.shape.size() + 1, link.shape.size(), 1);
      pieces.push_back(layer.flattens && link.shape.size() > 1 ? builder.flat_rows(piece, link.shape) : piece);
    }
    Name x = std::holds_alternative<Residual>(layer.options) ? builder.add("Add", pieces) : builder.join(pieces);
    if (!layer.flattens) x = builder.rows(x, layer.input_shape);
    const Turn turn{builder, model, layer, member, x, state};
    Name y = std::visit([&](const auto& options) { return onnx::apply(options, turn); }, layer.options);
    if (!layer.flattens) y = builder.rows(y, layer.shape);
    outputs.push_back(activate(builder, layer.activation(), y));
  }
  return builder.flat_rows(outputs.back(), net.layers.back().shape);
}

}  // namespace

Name add_net(Builder& builder, const portable::Model& model, const Name& rows, std::vector<Name>& state) {
  std::vector<Name> members(model.net.members);
  for (std::size_t i = 0; i < members.size(); ++i) members[i] = add_member(builder, model, i, rows, state);
  return members.size() == 1 ? members.front() : builder.add("Mean", members);
}

}  // namespace knurl::onnx
