#include <algorithm>
#include <cctype>

#include "core/option.hpp"
#include "runners/config/scalars.hpp"
#include "runners/export/portable.hpp"
#include "runners/tasks/tasks.hpp"
#include "supervised/data/packer.hpp"
#include "supervised/head.hpp"
#include "supervised/readers/source.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::portable {
namespace {

using supervised::Encoding;
using supervised::Field;
using Kind = supervised::Head::Kind;

Input category_input(const Field& field, const DataOptions& data) {
  Input input{field.name, Type::text};
  const std::vector<std::string>& values = field.vocabulary.values();
  Spelling& loose =
      input.spellings.emplace_back(Spelling{.ignores_case = data.letter_case != DataOptions::LetterCase::exact});
  for (std::size_t i = 0; i < values.size(); ++i) {
    input.places.emplace(values[i], i);
    loose.keys.emplace(text_key(values[i], loose.ignores_case), i);
    // A table's 1.0 was read as 1.
    if (!config::as_whole_number(values[i]) || supervised::find_column(data.categories, field.name)) continue;
    for (const char* ending : {".", ".0", ".00", ".000"}) loose.keys.emplace(values[i] + ending, i);
  }
  if (data.missing != DataOptions::Missing::error) {
    Spelling& blanks = input.spellings.emplace_back(Spelling{{{"", place_of_blank(field)}}, true});
    for (const std::string& marker : data.missing_values) {
      blanks.keys.emplace(text_key(marker, true), place_of_blank(field));
    }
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
    Affine affine;
    for (std::size_t i = 0; i < supervised::channels_of(options); ++i) {
      const auto [by, offset] = supervised::scaling_of(options, i);
      affine.add(0, by, offset);
    }
    steps.push_back({affine, field.shape});
  };
  const auto bin = [&](const BinValues&) { steps.push_back({Ramps{field.ramps}, field.shape, {field.ramps.size()}}); };
  std::visit(Overloaded{cast, standardize, scale, bin, [](const ResizePictures&) {}, [](const RelativeValues&) {}},
             transform);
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
    if (scale != nullptr && scale->by != 0 && scale->by_channel.empty() && scale->offset_by_channel.empty()) {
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
Input number_input(const Field& field, const DataOptions& data, const Encoding& encoding) {
  Input input{field.name, Type::real, field.is_array() ? field.shape : Shape()};
  if (field.kind == Field::Kind::date) {
    input = {
        .name = field.name, .type = Type::text, .calendar = field.shape.front(), .is_day_first = encoding.is_day_first};
  }
  input.marks_missing = field.marks_missing;
  input.carries_forward = data.missing != DataOptions::Missing::error && field.kind == Field::Kind::number &&
                          encoding.window > 0 && encoding.format >= 3;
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
  if (data.missing != DataOptions::Missing::error) {
    const bool has_means = !field.ids && !field.fill.empty();
    input.steps.push_back({has_means ? Fill{{field.fill.begin(), field.fill.end()}} : Fill{{0}}, field.shape});
  }
  if (field.kind == Field::Kind::date && field.steps.empty()) input.steps.push_back({Affine().add(0, 1), field.shape});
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
    model.inputs.push_back(field.kind == Field::Kind::category ? category_input(field, experiment.data)
                                                               : number_input(field, experiment.data, encoding));
  }
  model.relative = encoding.relative_inputs();
  std::ranges::copy_if(encoding.anchors(), std::back_inserter(model.anchors), &supervised::Anchor::is_relative);
  return model;
}

}  // namespace knurl::portable
