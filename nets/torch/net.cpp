#include "nets/torch/net.hpp"

#include <ATen/TensorOperators.h>
#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/batch_norm.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/conv_transpose2d.h>
#include <ATen/ops/elu.h>
#include <ATen/ops/embedding.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/gru.h>
#include <ATen/ops/gru_cell.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/lstm.h>
#include <ATen/ops/lstm_cell.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/silu.h>
#include <ATen/ops/softplus.h>
#include <ATen/ops/where.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <array>

#include "nets/estimator.hpp"
#include "nets/torch/custom.hpp"

namespace knurl::torch_backend {
namespace {

using Pair = std::array<std::int64_t, 2>;

/// A layer's turn. `x` has its input shape.
struct Turn {
  const LayerPlan& layer;
  const Tensors& arrays;
  Tensor x;
  const Tensor& drawn;
  const Sequences& sequences;
  bool is_bf16;

  /// `product` takes the inputs, the weights and the biases, in the precision that the run wants.
  Tensor multiply(const Tensor& inputs, const Tensor& weights, const auto& product) const {
    if (!is_bf16) return product(inputs, weights, arrays[1]);
    return product(inputs.to(at::kBFloat16), weights.to(at::kBFloat16), arrays[1].to(at::kBFloat16)).to(at::kFloat);
  }
};

Tensor activate(Activation activation, const Tensor& x) {
  switch (activation) {
    case Activation::linear: break;
    case Activation::relu: return x.relu();
    case Activation::leaky_relu: return at::leaky_relu(x, leaky_slope);
    case Activation::elu: return at::elu(x);
    case Activation::gelu: return at::gelu(x);
    case Activation::silu: return at::silu(x);
    case Activation::softplus: return at::softplus(x);
    case Activation::sigmoid: return x.sigmoid();
    case Activation::tanh: return x.tanh();
  }
  return x;
}

/// LibTorch's order of axes over the same memory, which it then keeps channels-last. A sequence is one line high.
Tensor as_picture(const Tensor& x) { return (x.dim() == 3 ? x.unsqueeze(1) : x).permute({0, 3, 1, 2}); }
Tensor from_picture(const Tensor& picture) { return picture.permute({0, 2, 3, 1}); }
Pair pair_of(const std::vector<std::int64_t>& sizes) { return {sizes.size() == 1 ? 1 : sizes[0], sizes.back()}; }

Tensor apply(const Dense& /*dense*/, const Turn& turn) {
  Tensor y = turn.multiply(turn.x, turn.arrays[0], [](const auto&... all) { return at::linear(all...); });
  if (turn.layer.state_outputs == 0) return y;
  const Tensor columns = y.view({y.size(0), -1, static_cast<std::int64_t>(turn.layer.state_outputs)});
  const Tensor advantages = columns.slice(1, 0, -1);
  const Tensor state = columns.slice(1, -1) - advantages.mean(1, true);
  return at::cat({advantages + state, state}, 1);
}

Tensor apply(const LayerNorm& norm, const Turn& turn) {
  return at::layer_norm(turn.x.flatten(1), turn.arrays[1].sizes(), turn.arrays[0], turn.arrays[1], norm.epsilon);
}

template <int Axes>
Tensor apply(const Convolution<Axes, false>& convolution, const Turn& turn) {
  const Pair kernel = pair_of(convolution.kernel_size);
  Tensor picture = as_picture(turn.x);
  Pair padding{};
  if (convolution.padding == Padding::same) {
    padding = {(kernel[0] - 1) / 2, (kernel[1] - 1) / 2};
    // An even kernel needs one more at the end.
    const Pair more{1 - kernel[0] % 2, 1 - kernel[1] % 2};
    if (more != Pair{}) picture = at::constant_pad_nd(picture, {0, more[1], 0, more[0]});
  }
  const Tensor weight = Axes == 1 ? turn.arrays[0].unsqueeze(2) : turn.arrays[0];
  Pair strides = pair_of(convolution.strides);
  if (kernel == Pair{1, 1}) {
    // Given the strides itself, LibTorch 2.8 corrupts the heap on AVX2.
    picture = picture.slice(2, 0, {}, strides[0]).slice(3, 0, {}, strides[1]);
    strides = {1, 1};
  }
  return from_picture(
      turn.multiply(picture, weight, [&](const auto&... all) { return at::conv2d(all..., strides, padding); }));
}

Tensor apply(const Conv2dTranspose& convolution, const Turn& turn) {
  const Pair strides = pair_of(convolution.strides);
  Pair padding{};
  Pair more{};
  for (std::size_t axis = 0; axis < 2 && convolution.padding == Padding::same; ++axis) {
    const std::int64_t excess = convolution.kernel_size[axis] - strides[axis];
    padding[axis] = leading_cut(convolution, axis);
    more[axis] = std::max<std::int64_t>(2 * padding[axis] - excess, 0);
  }
  const std::vector<std::int64_t> sizes = batch_of(0, turn.layer.shape);
  return from_picture(
             turn.multiply(as_picture(turn.x), turn.arrays[0],
                           [&](const auto&... all) { return at::conv_transpose2d(all..., strides, padding, more); }))
      .slice(1, 0, sizes[1])
      .slice(2, 0, sizes[2]);
}

template <int Axes, bool Averages>
Tensor apply(const Pooling<Axes, Averages>& pooling, const Turn& turn) {
  const Pair size = pair_of(pooling.pool_size);
  const Pair strides = pair_of(pooling.strides);
  const Tensor picture = as_picture(turn.x);
  const auto pooled = [&](const Tensor& x) {
    return Averages ? at::avg_pool2d(x, size, strides) : at::max_pool2d(x, size, strides);
  };
  if (pooling.padding == Padding::valid) return from_picture(pooled(picture));
  const std::array margins{(size[1] - 1) / 2, size[1] / 2, (size[0] - 1) / 2, size[0] / 2};
  const Tensor y = pooled(at::constant_pad_nd(picture, margins, Averages ? 0 : -INFINITY));
  if (!Averages) return from_picture(y);
  return from_picture(y /
                      pooled(at::constant_pad_nd(picture.new_ones({1, 1, picture.size(2), picture.size(3)}), margins)));
}

template <bool Averages>
Tensor apply(const GlobalPooling<Averages>& /*pooling*/, const Turn& turn) {
  const Tensor places = turn.x.flatten(1, -2);
  return Averages ? places.mean(1) : places.amax(1);
}

Tensor apply(const Flatten& /*flatten*/, const Turn& turn) { return turn.x; }
Tensor apply(const Reshape& /*reshape*/, const Turn& turn) { return turn.x; }
Tensor apply(const Residual& /*sum*/, const Turn& turn) { return turn.x; }
Tensor apply(const ChannelsLast& /*layer*/, const Turn& turn) { return turn.x.movedim(1, turn.x.dim() == 5 ? 3 : -1); }

Tensor apply(const Dropout& /*dropout*/, const Turn& turn) {
  return turn.drawn.defined() ? turn.x * turn.drawn.view(turn.x.sizes()) : turn.x;
}

Tensor apply(const BatchNorm& norm, const Turn& turn) {
  const Tensor x = turn.x.movedim(-1, 1);
  // A frozen layer keeps its statistics, and one value has no variance.
  const bool measures = c10::GradMode::is_enabled() && turn.layer.trains && x.numel() > x.size(1);
  const Tensors& arrays = turn.arrays;
  return at::batch_norm(x, arrays[0], arrays[1], arrays[2], arrays[3], measures, norm.momentum, norm.epsilon, false)
      .movedim(1, -1);
}

Tensor apply(const Embedding& embedding, const Turn& turn) {
  const Tensor ids = turn.x.to(at::kLong);
  const Tensor is_wrong = (ids != turn.x) | (ids < 0) | (ids >= *embedding.count);
  if (!ids.is_cpu() && c10::GradMode::is_enabled()) {
    // Asking would make the host wait, so a wrong id shows as a loss that is not a number.
    return at::embedding(turn.arrays[0], ids.clamp(0, *embedding.count - 1)).masked_fill(is_wrong.unsqueeze(-1), NAN);
  }
  if (is_wrong.any().item<bool>()) {
    throw Error("layer '" + turn.layer.name + "' was given " +
                std::to_string(turn.x.masked_select(is_wrong)[0].item<float>()) +
                "; expected a whole number below its count, " + std::to_string(*embedding.count));
  }
  return at::embedding(turn.arrays[0], ids);
}

/// A step for each row. Outside training, it moves the caller's states on.
Tensor carry_state(const Turn& turn) {
  const auto& [steps, starts, states] = turn.sequences;
  const auto rows = static_cast<std::size_t>(turn.x.size(0));
  const auto units = static_cast<std::int64_t>(turn.layer.outputs());
  const Tensors& arrays = turn.arrays;
  const Tensor given = rows_of(states, rows, at::kFloat)
                           .narrow(1, static_cast<std::int64_t>(turn.layer.state_offset),
                                   static_cast<std::int64_t>(turn.layer.state_size));
  const Tensor begun = moved_to(turn.x.device(), given.clone());
  const Tensor is_start = steps > 1 ? rows_on(turn.x.device(), starts, rows, at::kByte) != 0 : Tensor();
  Tensor state;
  Tensors outputs;
  for (const Tensor& x : turn.x.chunk(static_cast<std::int64_t>(steps))) {
    const auto own = [&](const Tensor& all) { return all.narrow(0, std::ssize(outputs) * x.size(0), x.size(0)); };
    state = outputs.empty() ? own(begun) : at::where(own(is_start), own(begun), state);
    if (is_one_of<Lstm>(turn.layer.options)) {
      const auto [shown, cells] = at::lstm_cell(x, state.chunk(2, 1), arrays[0], arrays[1], arrays[2], arrays[3]);
      state = at::cat({shown, cells}, 1);
    } else {
      state = at::gru_cell(x, state, arrays[0], arrays[1], arrays[2], arrays[3]);
    }
    outputs.push_back(state.narrow(1, 0, units));
  }
  if (!c10::GradMode::is_enabled()) given.copy_(state);
  return at::cat(outputs);
}

template <int Gates>
Tensor apply(const Recurrent<Gates>& recurrent, const Turn& turn) {
  if (turn.layer.state_size > 0) return carry_state(turn);
  const Tensor state = turn.x.new_zeros({recurrent.layers, turn.x.size(0), recurrent.units});
  const bool trains = c10::GradMode::is_enabled();
  const Tensor steps =
      std::is_same_v<Recurrent<Gates>, Lstm>
          ? std::get<0>(at::lstm(turn.x, {state, state}, turn.arrays, true, recurrent.layers, 0, trains, false, true))
          : std::get<0>(at::gru(turn.x, state, turn.arrays, true, recurrent.layers, 0, trains, false, true));
  return recurrent.return_sequences ? steps : steps.select(1, -1);
}

Tensor apply(const CustomLayer& /*custom*/, const Turn& turn) { return run_custom(turn.layer, turn.arrays, turn.x); }

/// Each view is a step of the backward pass, so none is made that changes nothing.
Tensor shaped(const Tensor& x, const Shape& shape) {
  const std::vector<std::int64_t> sizes = batch_of(x.size(0), shape);
  return x.sizes() == sizes ? x : x.reshape(sizes);
}

Tensor joined(const Tensors& pieces) { return pieces.size() == 1 ? pieces.front() : at::cat(pieces, -1); }

Tensor part_of(const NetInput& input, const InputPart& part, const Tensor& rows) {
  const auto steps = static_cast<std::int64_t>(input.has_steps ? input.shape.front() : 1);
  const std::int64_t width = static_cast<std::int64_t>(elements_in(part.shape)) / steps;
  return rows.reshape({rows.size(0), steps, -1}).narrow(2, static_cast<std::int64_t>(part.offset), width);
}

/// `noise` has a factor for each input, and then for each output.
Tensors with_noise(const Tensors& arrays, const Tensor& noise) {
  const Tensor by_input = noise.slice(1, 0, arrays[0].size(1));
  const Tensor by_output = noise.slice(1, arrays[0].size(1)).flatten();
  return {arrays[0] + arrays[2] * (by_output.unsqueeze(1) * by_input), arrays[1] + arrays[3] * by_output};
}

/// A ReLU gives the same values and gradients after a max pool as before it, and there it has far fewer to work on.
bool hands_relu_to_next(const NetPlan& net, std::size_t index) {
  const LayerPlan* next = net.only_reader_of(index);
  return net.layers[index].activation() == Activation::relu && next != nullptr &&
         is_one_of<Pooling<1, false>, Pooling<2, false>>(next->options);
}

}  // namespace

Tensor run_net(const EstimatorSpec& spec, const std::vector<Tensors>& arrays, const Tensor& rows, Drawn drawn,
               const Sequences& sequences) {
  const NetPlan& net = spec.net;
  const Tensor scaled = net.input_scale == 1 ? rows.to(at::kFloat) : rows.to(at::kFloat) * net.input_scale;
  Tensors outputs;
  bool owes_relu = false;
  for (const LayerPlan& layer : net.layers) {
    Tensors pieces;
    for (const Link& link : layer.links) {
      const Tensor piece =
          shaped(link.from == Link::From::layer  ? outputs[link.index]
                 : link.from == Link::From::part ? part_of(net.input, net.input.parts[link.index], scaled)
                                                 : scaled,
                 link.shape);
      pieces.push_back(!layer.flattens ? piece : (link.is_map ? piece.movedim(-1, 1) : piece).flatten(1));
    }
    const Tensor x = std::holds_alternative<Residual>(layer.options) ? pieces[0] + pieces[1] : joined(pieces);
    const Tensor& own = drawn[outputs.size()];
    const Tensors weights =
        layer.is_noisy && own.defined() ? with_noise(arrays[outputs.size()], own) : arrays[outputs.size()];
    const Turn turn{layer, weights, shaped(x, layer.input_shape), own, sequences, spec.precision == Precision::bf16};
    const Tensor y =
        std::visit([&](const auto& options) { return torch_backend::apply(options, turn); }, layer.options);
    const Activation activation = owes_relu ? Activation::relu : layer.activation();
    owes_relu = hands_relu_to_next(net, outputs.size());
    outputs.push_back(activate(owes_relu ? Activation::linear : activation, shaped(y, layer.shape)));
  }
  Tensors shown;
  for (const std::size_t index : net.output_layers) shown.push_back(outputs[index].flatten(1));
  return joined(shown);
}

}  // namespace knurl::torch_backend
