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
    for (const bool ignores_case : {false, true})
      by_key_.at(ignores_case).emplace(text_key(values_[i], ignores_case), i);
  }
}

std::optional<std::size_t> Vocabulary::find(const std::string& value, bool ignores_case) const {
  if (const auto found = exact_.find(value); found != exact_.end()) return found->second;
  const auto found = by_key_.at(ignores_case).find(text_key(value, ignores_case));
  return found == by_key_.at(ignores_case).end() ? std::nullopt : std::optional(found->second);
}

std::size_t Field::packed_size() const { return elements_in(shape); }

std::size_t Field::expanded_size() const {
  if (kind == Kind::category && !ids) return vocabulary.size();
  return std::max(packed_size(), ramps.size()) + (marks_missing ? 1 : 0);
}

std::vector<std::string> Field::expanded_names() const {
  if (horizon > 0) return {fmt::format("{}_{}", name, horizon)};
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
      each_channel(values, channels_of(*scale), [&](Number& value, std::size_t channel) {
        const auto [by, offset] = scaling_of(*scale, channel);
        value = static_cast<Number>(value * by + offset);
      });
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
  const std::span out(expanded, expanded_size());
  if (kind != Kind::category) {
    std::copy_n(packed, packed_size(), expanded);
    // A lone number was transformed before it lost any precision.
    if (is_array()) transform(out.first(packed_size()));
    if (marks_missing) {
      out.back() = std::isnan(*packed) ? 1 : 0;
      double stand_in = fill.front();
      if (out.back() == 1) transform(std::span(&stand_in, 1));
      if (out.back() == 1) out.front() = static_cast<float>(stand_in);
    }
    // Backward, as the first ones replace the numbers that all of them read.
    for (std::size_t i = ramps.size(); i-- > 0;) {
      const Ramp& ramp = ramps[i];
      out[i] = std::clamp((out[ramp.source] - ramp.center) * ramp.gain, ramp.low, ramp.high);
    }
  } else if (ids) {
    *expanded = *packed + 1;
  } else {
    std::ranges::fill(out, 0.0F);
    if (*packed >= 0) out[static_cast<std::size_t>(*packed)] = 1;
  }
  return expanded + out.size();
}

double* Field::restore(double* expanded) const {
  const std::span values(expanded, packed_size());
  for (std::size_t i = 0; !ramps.empty() && i < values.size(); ++i)
    values[i] = values[i] / ramps[i].gain + ramps[i].center;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    if (const auto* scale = std::get_if<ScaleValues>(&*step); scale != nullptr) {
      each_channel(values, channels_of(*scale), [&](double& value, std::size_t channel) {
        if (const auto [by, offset] = scaling_of(*scale, channel); by != 0) value = (value - offset) / by;
      });
    } else if (std::holds_alternative<StandardizeValues>(*step) && !mean.empty()) {
      each_channel(values, mean.size(),
                   [&](double& value, std::size_t channel) { value = value * deviation[channel] + mean[channel]; });
    }
  }
  return expanded + expanded_size();
}

}  // namespace knurl::supervised
