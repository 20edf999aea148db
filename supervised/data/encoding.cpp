#include "supervised/data/encoding.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/option.hpp"
#include "supervised/readers/source.hpp"

namespace knurl::supervised {
namespace {

using Role = Field::Role;

bool suits(const DataTransform& transform, const Field& field, bool is_named) {
  if (field.kind == Field::Kind::category || field.ids || field.is_flag || field.role == Role::box) return false;
  if (std::holds_alternative<ResizePictures>(transform)) return field.role == Role::feature && field.shape.size() >= 2;
  // A target is given back in its own units, so only what can be undone applies to it.
  return field.role == Role::feature || std::holds_alternative<StandardizeValues>(transform) ||
         (is_named && std::holds_alternative<ScaleValues>(transform));
}

std::string text_of(const DataTransform& transform) {
  using Text = std::string;
  return std::visit(
      Overloaded{[](const CastValues& cast) { return fmt::format("cast {};", static_cast<int>(cast.to)); },
                 [](const ScaleValues& scale) { return fmt::format("scale {} {};", scale.by, scale.offset); },
                 [](const StandardizeValues&) -> Text { return "standardize;"; },
                 [](const ResizePictures&) -> Text { return ""; }},
      transform);
}

}  // namespace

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
    shape = field.is_array() ? field.shape : Shape{field.expanded_size()};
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
    const std::vector<std::string> named = std::visit([](const auto& kind) { return kind.features; }, transform);
    std::vector<bool> is_used(std::max<std::size_t>(named.size(), 1));
    for (Field& field : fields) {
      const std::optional<std::size_t> index = named.empty() ? 0 : find_column(named, field.name);
      if (!index || !suits(transform, field, !named.empty())) continue;
      if (field.standardizes() && std::holds_alternative<StandardizeValues>(transform)) {
        throw OptionError(key, fmt::format("standardizes {} a second time", quote(field.name)));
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
