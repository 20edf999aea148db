// Steps and layers, as lines of C.
#include <fmt/ranges.h>

#include "core/option.hpp"
#include "envs/wrappers/filter.hpp"
#include "nets/estimator.hpp"
#include "nets/window.hpp"
#include "runners/export/c/header.hpp"
#include "runners/export/c/source.hpp"

namespace knurl::c {
namespace {

using namespace portable;

/// Sets each element of a new buffer to an expression in `i`.
Name for_each(Source& source, std::size_t size, const std::string& value) {
  Name y = source.buffer(size);
  source.line("for (long i = 0; i < {}; ++i) {}[i] = {};", size, y, value);
  return y;
}

std::string by_channel(Source& source, const std::vector<float>& values) {
  if (values.size() == 1) return "(" + literal(values[0]) + ")";
  return fmt::format("{}[i % {}]", source.reals(values), values.size());
}

Name add_step(Source& source, const Step& step, const Name& row) {
  const std::size_t size = elements_in(step.to);
  const std::string x = row + "[i]";
  if (std::holds_alternative<Rescale>(step.change)) {
    Name y = source.buffer(size);
    source.line("{}({}, {}, {}, {}, {}, {}, {});", source.routine("resize"), y, step.to[0], step.to[1], row,
                step.from[0], step.from[1], step.from.size() == 3 ? step.from[2] : 1);
    return y;
  }
  const Overloaded value{
      [&](const Affine& affine) {
        const std::string center = by_channel(source, affine.center);
        const std::string gain = by_channel(source, affine.gain);
        return fmt::format("({} - {}) * {} + {}", x, center, gain, by_channel(source, affine.shift));
      },
      [&](const Clip& clip) {
        return fmt::format("{0} < {1} ? {1} : {0} > {2} ? {2} : {0}", x, literal(clip.low), literal(clip.high));
      },
      // Only a transform that a header cannot hold rounds halves to even.
      [&](Round rule) {
        return fmt::format("{0} > -8e6f && {0} < 8e6f ? (float)(long)({0}{1}) : {0}", x,
                           rule == Round::toward_zero ? "" : " + 0.5f");
      },
      [&](const Fill& fill) {
        return fmt::format("{0} >= 0 || {0} < 0 ? {0} : {1}", x, by_channel(source, fill.values));
      },
      [&](Gray) {
        return fmt::format("{2} * {0}[i * {1}] + {3} * {0}[i * {1} + 1] + {4} * {0}[i * {1} + 2]", row,
                           step.from.back(), literal(gray_shares[0]), literal(gray_shares[1]), literal(gray_shares[2]));
      },
      [&](const OneHot& one_hot) {
        const Name element = fmt::format("{}[{}[i]]", row, source.wholes(one_hot.sources));
        return fmt::format("{} == (float){}[i] ? 1.0f : 0.0f", element, source.wholes(one_hot.values));
      },
      [&](const Expectation& mean) {
        const Name support = source.reals(mean.support);
        return fmt::format("{0}({1} + i * {2}, {3}, {2}, {4:d})", source.routine("expect"), row, mean.support.size(),
                           support, mean.takes_softmax);
      },
      [&](const Ramps& ramps) {
        std::vector<std::int64_t> sources;
        std::vector<float> numbers;
        for (const supervised::Ramp& ramp : ramps.each) {
          sources.push_back(static_cast<std::int64_t>(ramp.source));
          numbers.insert(numbers.end(), {ramp.center, ramp.gain, ramp.low, ramp.high});
        }
        const Name places = source.wholes(sources);
        return fmt::format("{}({}[{}[i]], {} + 4 * i)", source.routine("ramp"), row, places, source.reals(numbers));
      },
      [](Rescale) { return std::string(); }};
  return for_each(source, size, std::visit(value, step.change));
}

void activate(Source& source, const LayerPlan& layer, const Name& row) {
  const std::string x = row + "[i]";
  const auto call = [&](const char* name, const char* factor = "") {
    return fmt::format("{}({}(double){})", source.routine(name), factor, x);
  };
  std::string value;
  switch (layer.activation()) {
    case Activation::linear: return;
    case Activation::relu: value = fmt::format("{0} < 0 ? 0 : {0}", x); break;
    case Activation::leaky_relu:
      value = fmt::format("{0} < 0 ? {1} * {0} : {0}", x, literal(static_cast<float>(leaky_slope)));
      break;
    case Activation::elu: value = fmt::format("{0} < 0 ? (float)({1} - 1) : {0}", x, call("exp")); break;
    case Activation::gelu: value = "(float)" + call("gelu"); break;
    case Activation::silu: value = x + " * (float)" + call("sigmoid"); break;
    case Activation::softplus: value = "(float)" + call("softplus"); break;
    case Activation::sigmoid: value = "(float)" + call("sigmoid"); break;
    case Activation::tanh: value = "(float)(2 * " + call("sigmoid", "2 * ") + " - 1)"; break;
  }
  // A layer that has an activation has outputs of its own.
  source.line("for (long i = 0; i < {}; ++i) {} = {};", layer.outputs(), x, value);
}

Name part_of(Source& source, const NetInput& input, const InputPart& part, const Name& row) {
  const std::size_t steps = input.has_steps ? input.shape.front() : 1;
  const std::size_t width = elements_in(part.shape) / steps;
  Name y = source.buffer(steps * width);
  source.copy(y, width, fmt::format("{} + {}", row, part.offset), elements_in(input.shape) / steps, steps, width);
  return y;
}

Name join(Source& source, const LayerPlan& layer, const std::vector<Name>& pieces) {
  if (std::holds_alternative<Residual>(layer.options)) {
    return for_each(source, layer.inputs(), fmt::format("{}[i] + {}[i]", pieces[0], pieces[1]));
  }
  if (pieces.size() == 1) return pieces.front();
  Name y = source.buffer(layer.inputs());
  const std::size_t rows = layer.inputs() / layer.input_shape.back();
  std::size_t offset = 0;
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    const std::size_t width = elements_in(layer.links[i].shape) / rows;
    source.copy(fmt::format("{} + {}", y, offset), layer.input_shape.back(), pieces[i], width, rows, width);
    offset += width;
  }
  return y;
}

/// A step of a GRU or an LSTM, whose outputs are the first of its state.
Name carry_state(Source& source, const Model& model, const LayerPlan& layer, const Name& x) {
  const Name state = fmt::format("(state->carried + {})", layer.state_offset);
  const std::size_t gates = layer.arrays.front().shape.front();
  std::array<Name, 2> sums;
  for (std::size_t side = 0; side < sums.size(); ++side) {
    const Name weight = source.reals(model.array(layer, side).view().as<float>());
    const Name bias = source.reals(model.array(layer, side + 2).view().as<float>());
    sums.at(side) = source.buffer(gates);
    source.line("{}({}, {}, {}, {}, {}, {});", source.routine("dense"), sums.at(side), gates, side == 0 ? x : state,
                layer.arrays[side].shape.back(), weight, bias);
  }
  source.line("{}({}, {}, {}, {});", source.routine(is_one_of<Lstm>(layer.options) ? "lstm" : "gru"), state,
              layer.outputs(), sums[0], sums[1]);
  return state;
}

Name slide(Source& source, const Model& model, const LayerPlan& layer, std::size_t member, const Name& x) {
  const Window window(layer);
  std::vector<std::int64_t> sizes;
  for (const Window::Pair& pair : {window.in, window.out, window.size, window.strides, window.margin,
                                   Window::Pair{layer.input_shape.back(), layer.shape.back()}}) {
    sizes.insert(sizes.end(), pair.begin(), pair.end());
  }
  const Name table = source.wholes(sizes);
  Name y = source.buffer(layer.outputs());
  if (layer.arrays.empty()) {
    source.line("{}({}, {}, {}, {:d});", source.routine("pool_windows"), y, x, table,
                is_one_of<AveragePooling1d, AveragePooling2d>(layer.options));
    return y;
  }
  const Name weight = source.reals(model.array(layer, 0, member).view().as<float>());
  const Name bias = source.reals(model.array(layer, 1, member).view().as<float>());
  source.line("{}({}, {}, {}, {}, {});", source.routine("convolve"), y, x, table, weight, bias);
  return y;
}

Name with_channels_last(Source& source, const LayerPlan& layer, const Name& x) {
  const std::size_t planes = layer.input_shape.front();
  return for_each(source, layer.inputs(),
                  fmt::format("{0}[i / {1} % {2} * {3} + i / {4} * {1} + i % {1}]", x, layer.shape.back() / planes,
                              planes, layer.inputs() / planes, layer.shape.back()));
}

Name apply(Source& source, const Model& model, const LayerPlan& layer, std::size_t member, const Name& x) {
  if (layer.state_size > 0) return carry_state(source, model, layer, x);
  if (const auto* norm = std::get_if<BatchNorm>(&layer.options)) {
    return add_step(source, model.step_of(*norm, layer, member), x);
  }
  if (Window::slides(layer.options)) return slide(source, model, layer, member, x);
  if (is_one_of<ChannelsLast>(layer.options)) return with_channels_last(source, layer, x);
  const bool pools = is_one_of<GlobalMaxPooling, GlobalAveragePooling>(layer.options);
  if (layer.arrays.empty() && !pools) return x;
  Name y = source.buffer(layer.outputs());
  if (pools) {
    source.line("{}({}, {}, {}, {}, {:d});", source.routine("pool"), y, layer.outputs(), x,
                layer.inputs() / layer.outputs(), is_one_of<GlobalAveragePooling>(layer.options));
    return y;
  }
  const Name weight = source.reals(model.array(layer, 0, member).view().as<float>());
  if (const auto* embedding = std::get_if<Embedding>(&layer.options)) {
    source.line("{}({}, {}, {}, {}, {}, {});", source.routine("embed"), y, x, layer.inputs(), weight, *embedding->count,
                embedding->units);
    return y;
  }
  const Name bias = source.reals(model.array(layer, 1, member).view().as<float>());
  if (const auto* norm = std::get_if<LayerNorm>(&layer.options)) {
    source.line("{}({}, {}, {}, {}, {}, {});", source.routine("layer_norm"), y, x, layer.inputs(), weight, bias,
                literal(static_cast<float>(norm->epsilon)));
  } else {
    source.line("{}({}, {}, {}, {}, {}, {});", source.routine("dense"), y, layer.outputs(), x, layer.inputs(), weight,
                bias);
  }
  return y;
}

Name add_member(Source& source, const Model& model, std::size_t member, const Name& row) {
  const NetPlan& net = model.net;
  std::vector<Name> outputs;
  for (const LayerPlan& layer : net.layers) {
    source.line("/* {} */", plain_word(layer.name));
    std::vector<Name> pieces;
    pieces.reserve(layer.links.size());
    for (const Link& link : layer.links) {
      pieces.push_back(link.from == Link::From::layer  ? outputs[link.index]
                       : link.from == Link::From::part ? part_of(source, net.input, net.input.parts[link.index], row)
                                                       : row);
      if (!layer.flattens || !link.is_map) continue;
      const std::size_t places = elements_in(link.shape) / link.shape.back();
      pieces.back() = for_each(source, elements_in(link.shape),
                               fmt::format("{0}[i % {1} * {2} + i / {1}]", pieces.back(), places, link.shape.back()));
    }
    outputs.push_back(apply(source, model, layer, member, join(source, layer, pieces)));
    activate(source, layer, outputs.back());
  }
  return outputs.back();
}

}  // namespace

bool holds(const Layer& layer) {
  return is_one_of<Dense, LayerNorm, BatchNorm, Embedding, Residual, Dropout, Flatten, Reshape, ChannelsLast,
                   GlobalMaxPooling, GlobalAveragePooling>(layer) ||
         Window::slides(layer);
}

Name add_steps(Source& source, std::span<const Step> steps, Name x) {
  for (const Step& step : steps) x = add_step(source, step, x);
  return x;
}

Name add_net(Source& source, const Model& model, const Name& row) {
  std::vector<Name> members(model.net.members);
  for (std::size_t i = 0; i < members.size(); ++i) members[i] = add_member(source, model, i, row);
  if (members.size() == 1) return members.front();
  return for_each(source, model.net.layers.back().outputs(),
                  fmt::format("({}[i]) / {}", fmt::join(members, "[i] + "), members.size()));
}

}  // namespace knurl::c
