#include <algorithm>
#include <cctype>

#include "core/option.hpp"
#include "runners/config/scalars.hpp"
#include "runners/export/portable.hpp"
#include "runners/tasks/tasks.hpp"
#include "supervised/head.hpp"
#include "supervised/readers/source.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::portable {
namespace {

using supervised::Encoding;
using supervised::Field;
using Kind = supervised::Head::Kind;

/// A table's reader takes any letter case. No format can, so they are given the usual three.
std::vector<std::string> spellings_of(const std::string& text) {
  const std::string lower = supervised::lower_case(text);
  std::string upper = text;
  std::ranges::transform(upper, upper.begin(),
                         [](unsigned char letter) { return letter < 128 ? std::toupper(letter) : letter; });
  const bool begins_plainly = !text.empty() && static_cast<unsigned char>(text[0]) < 128;
  return {text, lower, upper, begins_plainly ? upper.substr(0, 1) + lower.substr(1) : text};
}

Input category_input(const Field& field, const DataOptions& data) {
  Input input{field.name, Type::text};
  const std::vector<std::string>& values = field.vocabulary.values();
  const auto add = [&](const std::string& text, std::size_t place, bool ignores_case) {
    for (const std::string& spelling : ignores_case ? spellings_of(text) : std::vector{text}) {
      input.places.emplace(spelling, place);
    }
  };
  for (std::size_t i = 0; i < values.size(); ++i) add(values[i], i, false);
  for (std::size_t i = 0; i < values.size(); ++i) add(values[i], i, data.letter_case != DataOptions::LetterCase::exact);
  // A table's 1.0 was read as 1.
  for (std::size_t i = 0; i < values.size() && !supervised::find_column(data.categories, field.name); ++i) {
    if (config::as_whole_number(values[i])) add(values[i] + ".0", i, false);
  }
  if (data.missing == DataOptions::Missing::impute) {
    const auto commonest = static_cast<std::size_t>(std::ranges::max_element(field.counts) - field.counts.begin());
    add("", commonest, false);
    for (const std::string& marker : data.missing_values) add(marker, commonest, true);
  }
  const auto count = static_cast<std::int64_t>(values.size());
  input.steps = {field.ids ? Step{Affine().add(0, 1, 1), {}} : Step{OneHot().add(0, 0, count), {}, {values.size()}}};
  return input;
}

void add_transform(const DataTransform& transform, const Field& field, Steps& steps) {
  const auto cast = [&](const CastValues& options) {
    if (options.to == CastValues::To::float32) return;
    steps.push_back({options.to == CastValues::To::uint8 ? Clip{0, 255} : Clip{-0x1p31F, 0x1p31F}, field.shape});
    steps.push_back({Round::toward_zero, field.shape});
  };
  const auto standardize = [&](const StandardizeValues&) {
    Affine affine;
    for (std::size_t i = 0; i < field.mean.size(); ++i) affine.add(field.mean[i], 1 / field.deviation[i]);
    if (!field.mean.empty()) steps.push_back({affine, field.shape});
  };
  const auto scale = [&](const ScaleValues& options) {
    steps.push_back({Affine().add(0, options.by, options.offset), field.shape});
  };
  std::visit(Overloaded{cast, standardize, scale, [](const ResizePictures&) {}}, transform);
}

/// Knurl transforms a lone number in double precision. As one step, its scaling loses nothing in float32 either.
void add_folded_transforms(const Field& field, Steps& steps) {
  double center = 0;
  double gain = 1;
  const auto flush = [&] {
    if (center != 0 || gain != 1) {
      steps.push_back({Affine().add(std::exchange(center, 0), std::exchange(gain, 1)), field.shape});
    }
  };
  for (const DataTransform& transform : field.steps) {
    const auto* scale = std::get_if<ScaleValues>(&transform);
    if (scale != nullptr && scale->by != 0) {
      gain *= scale->by;
      center -= scale->offset / gain;
    } else if (std::holds_alternative<StandardizeValues>(transform) && !field.mean.empty()) {
      center += field.mean[0] / gain;
      gain /= field.deviation[0];
    } else if (const auto* cast = std::get_if<CastValues>(&transform);
               cast == nullptr || cast->to != CastValues::To::float32) {
      flush();
      add_transform(transform, field, steps);
    }
  }
  flush();
}

/// Pictures are resized as they are read, before anything else.
Input number_input(const Field& field, const DataOptions& data) {
  Input input{field.name, Type::real, field.is_array() ? field.shape : Shape()};
  Shape shape = field.shape;
  for (const DataTransform& transform : field.steps) {
    const auto* size = std::get_if<ResizePictures>(&transform);
    if (size == nullptr) continue;
    input.has_any_size = true;
    const Shape before = shape;
    shape[0] = static_cast<std::size_t>(size->height);
    shape[1] = static_cast<std::size_t>(size->width);
    input.steps.push_back({Rescale{}, before, shape});
    if (field.is_bytes) input.steps.push_back({Round::half_even, shape});
  }
  if (data.missing == DataOptions::Missing::impute) {
    const bool has_means = !field.ids && !field.fill.empty();
    input.steps.push_back({has_means ? Fill{{field.fill.begin(), field.fill.end()}} : Fill{{0}}, field.shape});
  }
  if (field.is_array()) {
    for (const DataTransform& transform : field.steps) add_transform(transform, field, input.steps);
  } else {
    add_folded_transforms(field, input.steps);
  }
  return input;
}

/// Each field's way back is a straight line, so two points give it.
Step restoring(std::span<const Field> fields, std::size_t outputs) {
  Affine affine;
  for (const Field& field : fields) {
    std::vector<double> zeros(field.expanded_size(), 0);
    std::vector<double> ones(field.expanded_size(), 1);
    field.restore(zeros.data());
    field.restore(ones.data());
    for (std::size_t i = 0; i < zeros.size(); ++i) affine.add(0, ones[i] - zeros[i], zeros[i]);
  }
  return {affine, {outputs}};
}

/// Labels that are all whole numbers stay numbers.
Choices choices_of(const std::vector<std::string>& labels) {
  Choices choices{.type = Type::whole};
  for (const std::string& label : labels) {
    const std::int64_t number = config::as_whole_number(label).value_or(0);
    if (std::to_string(number) != label || !std::in_range<std::int32_t>(number)) return {.texts = labels};
    choices.numbers.push_back(static_cast<double>(number));
  }
  return choices;
}

Answer answer_of(const supervised::Head& head, const Encoding& encoding, const DataOptions& data) {
  using enum Answer::Squash;
  Answer answer{.outputs = head.outputs, .values = head.names.size(), .names = head.names};
  answer.squash = head.has_sigmoid ? sigmoid : none;
  if (head.kind == Kind::classes) {
    answer.squash = head.has_sigmoid ? shares : softmax;
    answer.choices = choices_of(head.names);
  } else if (head.kind != Kind::flags) {
    const auto fields = head.kind == Kind::values ? encoding.with(Field::Role::target) : encoding.features();
    answer.steps = {restoring(fields, head.outputs)};
  }
  for (std::size_t i = 0; head.has_box && i < encoding.features().size(); ++i) {
    if (encoding.features()[i].shape.size() >= 2) answer.box = {i, data.box_format};
  }
  return answer;
}

}  // namespace

Model supervised_model(const Experiment& experiment, const SavedModel& saved) {
  Encoding encoding = saved.encoding();
  encoding.bind(experiment.data.transforms);
  const supervised::Design design = supervised::design(supervised_recipe(experiment), encoding);
  Model model{
      .frames = encoding.window, .net = design.spec.net, .answer = answer_of(design.head, encoding, experiment.data)};
  model.take_weights(saved, supervised_signature(experiment.task, model.net));
  for (const Field& field : encoding.features()) {
    model.inputs.push_back(
        (field.kind == Field::Kind::category ? category_input : number_input)(field, experiment.data));
  }
  return model;
}

}  // namespace knurl::portable
