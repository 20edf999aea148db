// What comes before and after the net, as ONNX operators.
#include <algorithm>

#include "envs/wrappers/filter.hpp"
#include "runners/export/onnx/builder.hpp"

namespace knurl::onnx {
namespace {

using portable::Affine, portable::Clip, portable::Fill, portable::Gray, portable::OneHot, portable::Rescale,
    portable::Round, portable::Step;

Name apply(Builder& builder, const Affine& affine, const Step& /*step*/, const Name& rows) {
  Name x = builder.rows(rows, {affine.gain.size()});
  const auto unless_all = [&](float idle, const char* operation, const std::vector<float>& values) {
    if (std::ranges::count(values, idle) < std::ssize(values)) x = builder.add(operation, {x, builder.reals(values)});
  };
  unless_all(0, "Sub", affine.center);
  unless_all(1, "Mul", affine.gain);
  unless_all(0, "Add", affine.shift);
  return x;
}

Name apply(Builder& builder, const Clip& clip, const Step& /*step*/, const Name& x) {
  return builder.add("Clip", {x, builder.real(clip.low), builder.real(clip.high)});
}

Name apply(Builder& builder, Round rule, const Step& /*step*/, const Name& x) {
  if (rule == Round::half_even) return builder.add("Round", {x});
  if (rule == Round::half_up) return builder.add("Floor", {builder.add("Add", {x, builder.real(0.5F)})});
  return builder.add("Mul", {builder.add("Sign", {x}), builder.add("Floor", {builder.add("Abs", {x})})});
}

Name apply(Builder& builder, const Fill& fill, const Step& /*step*/, const Name& rows) {
  const Name x = builder.rows(rows, {fill.values.size()});
  return builder.add("Where", {builder.add("IsNaN", {x}), builder.reals(fill.values), x});
}

Name apply(Builder& builder, Gray /*gray*/, const Step& step, const Name& rows) {
  const Name pixels = builder.rows(rows, {step.from.back()});
  const auto channel = [&](std::size_t index) {
    return builder.add("Mul", {builder.slice(pixels, 1, index, 1), builder.real(gray_shares.at(index))});
  };
  return builder.add("Add", {builder.add("Add", {channel(0), channel(1)}), channel(2)});
}

Name apply(Builder& builder, Rescale /*rescale*/, const Step& step, const Name& rows) {
  Shape shape = step.from;
  shape.resize(3, 1);
  return add_rescaling(builder, builder.rows(rows, shape), step.to);
}

Name apply(Builder& builder, const OneHot& one_hot, const Step& /*step*/, const Name& x) {
  const Name spread = builder.gather(x, builder.wholes(one_hot.sources), 1);
  return builder.cast(builder.add("Equal", {spread, builder.wholes(one_hot.values)}), Type::float32);
}

Name apply(Builder& builder, const portable::Expectation& mean, const Step& /*step*/, const Name& rows) {
  const Name x = builder.rows(rows, {mean.support.size()});
  const Name support = builder.constant({mean.support, {mean.support.size(), 1}});
  return builder.add("MatMul", {mean.takes_softmax ? builder.add("Softmax", {x}) : x, support});
}

Name apply(Builder& builder, const portable::Ramps& ramps, const Step& /*step*/, const Name& rows) {
  Wholes sources;
  for (const supervised::Ramp& ramp : ramps.each) sources.push_back(static_cast<std::int64_t>(ramp.source));
  Name x = builder.gather(rows, builder.wholes(sources), 1);
  using Ramp = supervised::Ramp;
  for (const auto& [operation, part] :
       {std::pair("Sub", &Ramp::center), {"Mul", &Ramp::gain}, {"Max", &Ramp::low}, {"Min", &Ramp::high}}) {
    std::vector<float> values(sources.size());
    std::ranges::transform(ramps.each, values.begin(), part);
    x = builder.add(operation, {x, builder.reals(values)});
  }
  return x;
}

/// It sums in the order that Knurl does. ONNX's own Resize has no area mode, and a matrix product would round some
/// pixels the other way.
Name rescale_axis(Builder& builder, const Name& pictures, std::int64_t axis, std::int64_t size) {
  const auto of = [&](const char* operation, const Name& one, const Name& other) {
    return builder.add(operation, {one, other});
  };
  const Name zero = builder.whole(0);
  const Name one = builder.whole(1);
  const Name outputs = builder.whole(size);
  const Name inputs = builder.gather(builder.add("Shape", {pictures}), builder.whole(axis), 0);

  // In units of which an input pixel has `outputs`, and an output pixel `inputs`. Each is [taps, outputs].
  const Name taps = builder.add("Range", {zero, of("Add", of("Div", inputs, outputs), builder.whole(2)), one});
  const Name begin = of("Mul", builder.add("Range", {zero, outputs, one}), inputs);
  const Name from = of("Add", builder.rows(taps, {1}), of("Div", begin, outputs));
  const Name start = of("Mul", from, outputs);
  const Name overlap =
      of("Sub", of("Min", of("Add", begin, inputs), of("Add", start, outputs)), of("Max", begin, start));
  const Name shares =
      of("Div", builder.cast(of("Max", overlap, zero), Type::float32), builder.cast(inputs, Type::float32));

  Shape spread(static_cast<std::size_t>(4 - axis), 1);
  spread[0] = static_cast<std::size_t>(size);
  const Name covered = builder.gather(pictures, of("Min", from, of("Sub", inputs, one)), axis);
  const Name sums = of("CumSum", of("Mul", covered, builder.rows(shares, spread)), builder.whole(axis));
  return builder.gather(sums, builder.whole(-1), axis);
}

}  // namespace

Name add_rescaling(Builder& builder, const Name& pictures, const Shape& shape) {
  const Name lines = rescale_axis(builder, pictures, 1, static_cast<std::int64_t>(shape[0]));
  return builder.flat_rows(rescale_axis(builder, lines, 2, static_cast<std::int64_t>(shape[1])), shape);
}

Name add_step(Builder& builder, const portable::Step& step, const Name& x) {
  const auto changed = [&](const auto& change) { return onnx::apply(builder, change, step, x); };
  return builder.flat_rows(std::visit(changed, step.change), step.to);
}

}  // namespace knurl::onnx
