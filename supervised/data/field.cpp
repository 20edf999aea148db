#include "supervised/data/field.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "nets/plan.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::supervised {
namespace {

void each_channel(auto values, std::size_t channels, const auto& change) {
  if (channels == 1) {
    for (auto& value : values) change(value, 0);
    return;
  }
  for (std::size_t start = 0; start < values.size(); start += channels) {
    for (std::size_t channel = 0; channel < channels; ++channel) change(values[start + channel], channel);
  }
}

}  // namespace

Vocabulary::Vocabulary(std::vector<std::string> values) : values_(std::move(values)) {
  for (std::size_t i = 0; i < values_.size(); ++i) {
    exact_.emplace(values_[i], i);
    in_lower_case_.emplace(lower_case(values_[i]), i);
  }
}

std::optional<std::size_t> Vocabulary::find(const std::string& value, bool ignores_case) const {
  if (const auto found = exact_.find(value); found != exact_.end()) return found->second;
  const auto found = ignores_case ? in_lower_case_.find(lower_case(value)) : in_lower_case_.end();
  return found == in_lower_case_.end() ? std::nullopt : std::optional(found->second);
}

bool Field::standardizes() const {
  return std::ranges::any_of(steps, [](auto& step) { return std::holds_alternative<StandardizeValues>(step); });
}

std::size_t Field::packed_size() const { return elements_in(shape); }

std::size_t Field::expanded_size() const { return kind == Kind::category && !ids ? vocabulary.size() : packed_size(); }

std::vector<std::string> Field::expanded_names() const {
  if (kind == Kind::number || (kind == Kind::category && ids)) return {name};
  std::vector<std::string> names(expanded_size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    names[i] = fmt::format("{}_{}", name, kind == Kind::category ? vocabulary.values()[i] : std::to_string(i));
  }
  return names;
}

template <class Number>
void Field::transform(std::span<Number> values) const {
  for (const DataTransform& step : steps) {
    if (const auto* scale = std::get_if<ScaleValues>(&step)) {
      for (Number& value : values) value = static_cast<Number>(value * scale->by + scale->offset);
    } else if (const auto* cast = std::get_if<CastValues>(&step);
               cast != nullptr && cast->to != CastValues::To::float32) {
      const auto [low, high] =
          cast->to == CastValues::To::uint8 ? std::pair(0.0, 255.0) : std::pair(-0x1p31, 0x1p31 - 1);
      for (Number& value : values) value = static_cast<Number>(std::trunc(std::clamp<double>(value, low, high)));
    } else if (std::holds_alternative<StandardizeValues>(step)) {
      if (mean.empty()) return;
      each_channel(values, mean.size(), [&](Number& value, std::size_t channel) {
        value = static_cast<Number>((value - mean[channel]) / deviation[channel]);
      });
    }
  }
}
template void Field::transform(std::span<float> values) const;
template void Field::transform(std::span<double> values) const;

float* Field::expand(const float* packed, float* expanded) const {
  if (kind == Kind::number) {
    *expanded = *packed;  // It was transformed before it lost any precision.
    return expanded + 1;
  }
  const std::span out(expanded, expanded_size());
  if (is_array()) {
    std::copy_n(packed, out.size(), expanded);
    transform(out);
  } else if (ids) {
    *expanded = *packed + 1;
  } else {
    std::ranges::fill(out, 0.0F);
    if (*packed >= 0) out[static_cast<std::size_t>(*packed)] = 1;
  }
  return expanded + out.size();
}

double* Field::restore(double* expanded) const {
  const std::span values(expanded, expanded_size());
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    if (const auto* scale = std::get_if<ScaleValues>(&*step); scale != nullptr && scale->by != 0) {
      for (double& value : values) value = (value - scale->offset) / scale->by;
    } else if (std::holds_alternative<StandardizeValues>(*step)) {
      each_channel(values, mean.size(),
                   [&](double& value, std::size_t channel) { value = value * deviation[channel] + mean[channel]; });
    }
  }
  return expanded + values.size();
}

}  // namespace knurl::supervised
