#include "supervised/data/encoding.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/option.hpp"
#include "supervised/readers/source.hpp"

namespace knurl::supervised {
namespace {

using Role = Field::Role;

bool suits(const DataTransform& transform, const Field& field, bool is_named) {
  if (field.kind == Field::Kind::category || field.ids || field.is_flag || field.role == Role::box ||
      field.step<BinValues>()) {
    return false;
  }
  if (std::holds_alternative<ResizePictures>(transform)) return field.role == Role::feature && field.shape.size() >= 2;
  if (std::holds_alternative<BinValues>(transform)) {
    return field.role == Role::feature && field.shape.size() == 1 && !field.step<RelativeValues>();
  }
  if (std::holds_alternative<RelativeValues>(transform)) {
    return field.role == Role::feature && field.kind == Field::Kind::number;
  }
  // A target is given back in its own units, so only what can be undone applies to it.
  return field.role == Role::feature || std::holds_alternative<StandardizeValues>(transform) ||
         (is_named && std::holds_alternative<ScaleValues>(transform));
}

std::string text_of(const DataTransform& transform) {
  using Text = std::string;
  return std::visit(
      Overloaded{[](const CastValues& cast) { return fmt::format("cast {};", static_cast<int>(cast.to)); },
                 [](const ScaleValues& scale) {
                   Text text = "scale";
                   for (std::size_t i = 0; i < channels_of(scale); ++i) {
                     const auto [first, second] = scaling_of(scale, i);
                     text += fmt::format(" {} {}", first, second);
                   }
                   return text + ";";
                 },
                 [](const BinValues&) -> Text { return "bins;"; },
                 [](const RelativeValues&) -> Text { return "relative;"; },
                 [](const StandardizeValues&) -> Text { return "standardize;"; },
                 [](const ResizePictures&) -> Text { return ""; }},
      transform);
}

void check_step(const DataTransform& transform, const Field& field, const std::string& key) {
  if (field.step<StandardizeValues>() != nullptr && std::holds_alternative<StandardizeValues>(transform)) {
    throw OptionError(key, fmt::format("standardizes {} a second time", quote(field.name)));
  }
  const auto* scale = std::get_if<ScaleValues>(&transform);
  if (scale == nullptr) return;
  for (const std::size_t count : {scale->by_channel.size(), scale->offset_by_channel.size()}) {
    if (count == 0 || count == field.shape.back()) continue;
    throw OptionError(
        key, fmt::format("found a list of {}, and {} has {} channels", count, quote(field.name), field.shape.back()));
  }
}

}  // namespace

ReadRequest Encoding::request(const DataOptions& options) const {
  return {
      .options = &options, .time = time, .series = series, .is_day_first = is_day_first, .skips_totals = skips_totals};
}

std::vector<Anchor> Encoding::anchors() const {
  std::vector<Anchor> all;
  std::size_t output = 0;
  for (const Field& target : with(Role::target)) {
    const auto feature = std::ranges::find(features(), target.name, &Field::name);
    if (feature != features().end() && feature->kind == Field::Kind::number && target.kind == Field::Kind::number &&
        !target.is_flag) {
      std::array<double, 2> values{0, 1};
      for (double& value : values) {
        std::vector inputs(feature->expanded_size(), value);
        feature->restore(inputs.data());
        target.transform(std::span(inputs).first(1));
        value = inputs.front();
      }
      all.push_back({output, expanded_size({features().begin(), feature}), values[1] - values[0], values[0],
                     feature->step<RelativeValues>() != nullptr});
    }
    output += target.expanded_size();
  }
  return all;
}

std::vector<RelativeInput> Encoding::relative_inputs() const {
  std::vector<RelativeInput> all;
  std::size_t input = 0;
  for (const Field& field : features()) {
    if (field.step<RelativeValues>() != nullptr) {
      all.push_back({input, static_cast<float>(field.least_scale),
                     std::ranges::count(with(Role::target), field.name, &Field::name) == 0});
    }
    input += field.expanded_size();
  }
  return all;
}

std::span<const Field> Encoding::with(Role role) const {
  const auto [begin, end] = std::ranges::equal_range(fields, role, {}, &Field::role);
  return {begin, end};
}

std::size_t Encoding::packed_inputs() const { return steps() * packed_size(features()); }
std::size_t Encoding::packed_example() const { return packed_inputs() + packed_size(truths()); }

NetInput Encoding::net_input() const {
  NetInput input{{0}, {}, window > 0};
  const auto with_steps = [&](Shape shape) {
    if (window > 0) shape.insert(shape.begin(), window);
    return shape;
  };
  Shape shape;
  for (const Field& field : features()) {
    shape = field.is_array() && field.ramps.empty() ? field.shape : Shape{field.expanded_size()};
    input.parts.push_back({field.name, input.shape[0], with_steps(shape), field.ids.value_or(0)});
    input.shape[0] += field.expanded_size();
  }
  input.shape = with_steps(input.parts.size() == 1 ? shape : input.shape);
  return input;
}

void Encoding::bind(const std::vector<DataTransform>& transforms) {
  std::vector<std::string> names;
  for (Field& field : fields) {
    field.steps.clear();
    field.steps_text.clear();
    names.push_back(field.name);
  }
  for (std::size_t place = 0; place < transforms.size(); ++place) {
    const DataTransform& transform = transforms[place];
    const std::string key = fmt::format("data.transforms.{}", place);
    if (window < 2 && std::holds_alternative<RelativeValues>(transform)) {
      throw OptionError(key, "relative needs a data.window of at least 2");
    }
    const std::vector<std::string> named = std::visit([](const auto& kind) { return kind.features; }, transform);
    std::vector<bool> is_used(std::max<std::size_t>(named.size(), 1));
    for (Field& field : fields) {
      const std::optional<std::size_t> index = named.empty() ? 0 : find_column(named, field.name);
      if (!index || !suits(transform, field, !named.empty())) continue;
      check_step(transform, field, key);
      if (std::holds_alternative<BinValues>(transform)) {  // It standardizes by itself.
        std::erase_if(field.steps, [](auto& step) { return std::holds_alternative<StandardizeValues>(step); });
      }
      field.steps.push_back(transform);
      field.steps_text += text_of(transform);
      is_used[*index] = true;
    }
    const auto unused = static_cast<std::size_t>(std::ranges::find(is_used, false) - is_used.begin());
    if (unused < named.size()) {
      throw OptionError(key + ".features", fmt::format("found {}, which is no column that it suits; {}",
                                                       quote(named[unused]), suggest_among(named[unused], names)));
    }
    if (unused < is_used.size() && std::holds_alternative<ResizePictures>(transform)) {
      throw OptionError(key, "no feature is a picture; give a flat one its data.shape");
    }
  }
}

std::size_t packed_size(std::span<const Field> fields) {
  std::size_t size = 0;
  for (const Field& field : fields) size += field.packed_size();
  return size;
}

std::size_t expanded_size(std::span<const Field> fields) {
  std::size_t size = 0;
  for (const Field& field : fields) size += field.expanded_size();
  return size;
}

}  // namespace knurl::supervised
