#include "runners/export/onnx/model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "core/parts.hpp"
#include "runners/export/onnx/builder.hpp"
#include "runners/formats/json.hpp"

namespace knurl::onnx {
namespace {

using portable::Answer;

std::filesystem::path encoder_library() { return parts_folder() / "onnx.so"; }

Type type_of(portable::Type type) {
  return std::array{Type::float32, Type::int64, Type::text}.at(static_cast<std::size_t>(type));
}

Port port(const Name& name, Type type, const Shape& shape) {
  Port made{name, type, {"batch"}};
  for (const std::size_t extent : shape) made.extents.emplace_back(static_cast<std::int64_t>(extent));
  return made;
}

class Writer {
 public:
  explicit Writer(const portable::Model& model) : model_(model), answer_(model.answer) {}

  Graph write() && {
    std::vector<Name> pieces;
    std::size_t width = 0;
    for (const portable::Input& input : model_.inputs) {
      pieces.push_back(add_input(input));
      width += input.width();
    }
    Name x = add_steps(model_.each_frame, builder_.join(pieces));
    if (!model_.each_frame.empty()) width = elements_in(model_.each_frame.back().to);
    if (!model_.relative.empty()) x = made_relative(x, width);
    if (model_.frames > 0) x = add_steps(model_.all_frames, builder_.rows(x, {model_.frames * width}));
    std::vector<Name> state;
    if (state_size_ > 0) builder_.graph.inputs.push_back(port("state", Type::float32, {state_size_}));
    add_answer(with_last(add_steps(model_.after_net, add_net(builder_, model_, x, state))));
    if (state_size_ > 0) add_output("next_state", builder_.join(state), Type::float32, {state_size_});
    for (const auto& [key, hash] : model_.sources) builder_.graph.properties["hash of " + key] = hash;
    return std::move(builder_.graph);
  }

 private:
  Name add_steps(std::span<const portable::Step> steps, Name x) {
    for (const portable::Step& step : steps) x = add_step(builder_, step, x);
    return x;
  }

  [[nodiscard]] Name free_name(const std::string& wanted) {
    Name name = as_utf8(wanted);
    const auto is_taken = [&] {
      return name.empty() || name == "prediction" || name == "values" || (answer_.box && name == "box") ||
             (answer_.has_masks && name == "mask") || (state_size_ > 0 && (name == "state" || name == "next_state")) ||
             name.starts_with(inner_prefix) || !input_names_.insert(name).second;
    };
    while (is_taken()) name.insert(0, "input_");
    return name;
  }

  /// Returns a flat row for each frame.
  Name add_input(const portable::Input& input) {
    Shape shape = input.shape;
    if (model_.frames > 0) shape.insert(shape.begin(), model_.frames);
    Port& added = builder_.graph.inputs.emplace_back(port(free_name(input.name), type_of(input.type), shape));
    Name x = added.name;
    if (input.has_any_size) {
      const std::size_t height = added.extents.size() - input.shape.size();
      added.extents[height] = x + "_height";
      added.extents[height + 1] = x + "_width";
      const auto channels = static_cast<std::int64_t>(input.shape.size() == 3 ? input.shape[2] : 1);
      const Name size = builder_.slice(builder_.add("Shape", {x}), 0, height, 2);
      x = builder_.add("Reshape", {x, builder_.join({builder_.wholes({-1}), size, builder_.wholes({channels})})});
      return add_steps(std::span(input.steps).subspan(1), add_rescaling(builder_, x, input.steps.front().to));
    }
    if (input.calendar > 0) return add_steps(input.steps, add_calendar(builder_, input, x));
    if (input.type == portable::Type::text) x = add_category(builder_, input, x);
    x = builder_.flat_rows(x, input.shape);
    const bool takes_wholes = !input.steps.empty() && std::holds_alternative<portable::OneHot>(input.steps[0].change);
    if (input.type != portable::Type::real && !takes_wholes) x = builder_.cast(x, Type::float32);
    if (input.carries_forward) x = carried_forward(x);
    if (!input.marks_missing) return add_steps(input.steps, x);
    return builder_.join({add_steps(input.steps, x), builder_.cast(builder_.add("IsNaN", {x}), Type::float32)});
  }

  /// [rows * frames, 1]. A gap at a window's start has nothing before it, and stays.
  Name carried_forward(const Name& column) {
    const auto frames = static_cast<std::int64_t>(model_.frames);
    std::vector<float> places(model_.frames);
    std::iota(places.begin(), places.end(), 0.0F);
    const Name x = builder_.rows(column, {1, model_.frames});
    const Name known = builder_.add("Where", {builder_.add("IsNaN", {x}), builder_.real(0), builder_.reals(places)});
    const Name latest =
        builder_.add("MaxPool", {known}, {{"kernel_shape", Wholes{frames}}, {"pads", Wholes{frames - 1, 0}}});
    return builder_.rows(
        builder_.add("GatherElements", {x, builder_.cast(latest, Type::int64)}, {{"axis", std::int64_t{2}}}), {1});
  }

  /// As Batch does it. It leaves each input's last value and scale, for `with_last`.
  Name made_relative(const Name& rows, std::size_t width) {
    std::vector<float> is_relative(width);
    std::vector<float> least(width, 1);
    std::vector<float> keeps_level(model_.frames * width);
    for (const supervised::RelativeInput& input : model_.relative) {
      is_relative[input.input] = 1;
      least[input.input] = input.least_scale * input.least_scale;
      keeps_level[(model_.frames - 1) * width + input.input] = input.keeps_level ? 1 : 0;
    }
    const auto of = [&](const char* operation, const Name& one, const Name& other) {
      return builder_.add(operation, {one, other});
    };
    const Name x = builder_.rows(rows, {model_.frames, width});
    last_ = of("Mul", builder_.slice(x, 1, model_.frames - 1, 1), builder_.reals(is_relative));
    const Name change = of("Sub", x, last_);
    const Name squares =
        of("Mul", builder_.reduce("ReduceMean", of("Mul", change, change), 1), builder_.reals(is_relative));
    scale_ = builder_.add("Sqrt", {of("Add", squares, builder_.reals(least))});
    const Name level =
        builder_.add("Clip", {last_, builder_.real(-supervised::most_level), builder_.real(supervised::most_level)});
    return of("Add", of("Div", change, scale_),
              of("Mul", level, builder_.constant({keeps_level, {model_.frames, width}})));
  }

  Name with_last(const Name& outputs) {
    if (model_.anchors.empty()) return outputs;
    std::vector<Name> columns(answer_.outputs);
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i] = builder_.slice(outputs, 1, i, 1);
    for (const supervised::Anchor& anchor : model_.anchors) {
      const auto own = [&](const Name& x) { return builder_.rows(builder_.slice(x, 2, anchor.input, 1), {1}); };
      const Name value = builder_.add("Add", {builder_.add("Mul", {columns[anchor.output], own(scale_)}), own(last_)});
      columns[anchor.output] = add_step(builder_, {portable::Affine().add(0, anchor.gain, anchor.shift), {1}}, value);
    }
    return builder_.join(columns);
  }

  void add_output(const Name& name, const Name& x, Type type, const Shape& shape) {
    builder_.graph.nodes.push_back({"Identity", {x}, name, {}});
    builder_.graph.outputs.push_back(port(name, type, shape));
  }

  /// A constant that is also an input is its default.
  void add_mask_input(std::size_t size) {
    builder_.graph.inputs.push_back(port("mask", Type::flag, {size}));
    builder_.graph.inputs.back().extents[0] = "masks";
    builder_.graph.constants.push_back(
        {"mask", Type::flag, {1, static_cast<std::int64_t>(size)}, std::string(size, '\1')});
  }

  void add_actor(const portable::Actor& actor, const Name& outputs) {
    if (answer_.has_masks) add_mask_input(actor.mask_size);
    std::vector<Name> action;
    std::vector<Name> values;
    std::size_t output = 0;
    std::size_t masked = 0;
    for (const auto& [choices, low, high, is_masked] : actor.elements) {
      const std::size_t count = std::max<std::size_t>(choices.size(), 1);
      Name x = builder_.slice(outputs, 1, std::exchange(output, output + count), count);
      if (choices.empty()) {
        x = add_steps(
            std::array<portable::Step, 2>{{{portable::Affine().add(0, (high - low) / 2, (low + high) / 2), {1}},
                                           {portable::Clip{low, high}, {1}}}},
            actor.squashes ? builder_.add("Tanh", {x}) : x);
        action.push_back(values.emplace_back(x));
        continue;
      }
      if (answer_.has_masks && is_masked) {
        const Name mask = builder_.slice("mask", 1, std::exchange(masked, masked + count), count);
        x = builder_.add("Where", {mask, x, builder_.real(-INFINITY)});
      }
      values.push_back(builder_.add("Softmax", {x}));
      const Name table = actor.type == portable::Type::whole ? builder_.wholes(Wholes(choices.begin(), choices.end()))
                                                             : builder_.reals({choices.begin(), choices.end()});
      action.push_back(builder_.gather(table, builder_.add("ArgMax", {x}, {{"axis", std::int64_t{1}}}), 0));
    }
    const Shape shape = action.size() == 1 ? Shape() : Shape{action.size()};
    add_output("prediction", builder_.rows(builder_.join(action), shape), type_of(actor.type), shape);
    add_output("values", builder_.join(values), Type::float32, {answer_.values});
  }

  void add_answer(const Name& outputs) {
    if (answer_.actor) return add_actor(*answer_.actor, outputs);
    const auto negated = [&](const Name& x) { return builder_.add("Neg", {x}); };
    Name own = builder_.slice(outputs, 1, 0, answer_.outputs);
    if (answer_.values > answer_.outputs) own = builder_.join({negated(own), own});
    Name values = own;
    // As logarithms, so that sigmoids that are all tiny keep their ratios.
    if (answer_.squash == Answer::Squash::shares) values = negated(builder_.add("Softplus", {negated(own)}));
    if (answer_.squash != Answer::Squash::none) {
      values = builder_.add(answer_.squash == Answer::Squash::sigmoid ? "Sigmoid" : "Softmax", {values});
    }
    values = add_steps(answer_.steps, values);

    if (answer_.choices) {
      add_choice(*answer_.choices, answer_.has_masks ? masked(own) : own);
    } else if (answer_.steps.empty()) {
      add_output("prediction", builder_.add("Greater", {own, builder_.real(0)}), Type::flag, {answer_.values});
    } else {
      const Shape shape = answer_.values == 1 ? Shape() : Shape{answer_.values};
      add_output("prediction", builder_.rows(values, shape), Type::float32, shape);
    }
    add_output("values", values, Type::float32, {answer_.values});
    if (answer_.box) add_box(*answer_.box, builder_.slice(outputs, 1, answer_.outputs, 4));
    if (!answer_.names.empty()) builder_.graph.properties["values"] = dump(answer_.names);
  }

  Name masked(const Name& values) {
    add_mask_input(answer_.values);
    return builder_.add("Where", {"mask", values, builder_.real(-INFINITY)});
  }

  void add_choice(const portable::Choices& choices, const Name& scores) {
    const Shape shape = choices.width == 1 ? Shape() : Shape{choices.width};
    Wholes extents(shape.begin(), shape.end());
    extents.insert(extents.begin(), static_cast<std::int64_t>(answer_.values));
    const std::vector<float> reals(choices.numbers.begin(), choices.numbers.end());
    const Wholes wholes =
        choices.type == portable::Type::whole ? Wholes(choices.numbers.begin(), choices.numbers.end()) : Wholes();
    const ArrayView numbers = choices.type == portable::Type::whole ? ArrayView(wholes) : ArrayView(reals);
    const Name table = builder_.constant(type_of(choices.type), extents, numbers.bytes(), choices.texts);
    const Name best = builder_.add("ArgMax", {scores}, {{"axis", std::int64_t{1}}, {"keepdims", std::int64_t{0}}});
    add_output("prediction", builder_.gather(table, best, 0), type_of(choices.type), shape);
  }

  void add_box(const portable::Box& box, const Name& outputs) {
    const Name sides = add_steps(portable::box_steps(), outputs);
    const std::vector corners{builder_.slice(sides, 1, 0, 2), builder_.slice(sides, 1, 2, 2)};
    const Name low = builder_.add("Min", corners);
    Name high = builder_.add("Max", corners);
    if (box.format == DataOptions::BoxFormat::xywh) high = builder_.add("Sub", {high, low});
    Name both = builder_.join({low, high});
    if (box.format != DataOptions::BoxFormat::fractions) {
      const std::int64_t height = model_.frames > 0 ? 2 : 1;
      const Name extents = builder_.add("Shape", {builder_.graph.inputs[box.picture].name});
      const Name size = builder_.gather(extents, builder_.wholes({height + 1, height, height + 1, height}), 0);
      both = builder_.add("Mul", {both, builder_.cast(size, Type::float32)});
    }
    add_output("box", both, Type::float32, {4});
  }

  const portable::Model& model_;
  const Answer& answer_;
  std::size_t state_size_ = model_.net.state_size();
  Builder builder_;
  std::set<Name> input_names_;
  Name last_;
  Name scale_;
};

}  // namespace

bool is_built() { return exists(encoder_library()); }

std::string to_bytes(const portable::Model& model) {
  const auto encode = load_part<decltype(knurl_encode_graph)>(encoder_library(), "knurl_encode_graph");
  std::string bytes;
  if (!encode(Writer(model).write(), bytes)) {
    throw InputError("the model is past ONNX's limit of 2 GB; export safetensors");
  }
  return bytes;
}

}  // namespace knurl::onnx
