#include "supervised/data/packer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/option.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::supervised {
namespace {

using Role = Field::Role;

bool is_below(double value, std::size_t count) {
  return value >= 0 && value < static_cast<double>(count) && value == std::trunc(value);
}

}  // namespace

std::optional<std::size_t> find_label(const Field& field, const std::string& label, const DataOptions& options) {
  const auto place = field.vocabulary.find(label, options.letter_case != DataOptions::LetterCase::exact);
  if (place || !field.is_numbered) return place;
  const double number = parse_number(label, DataOptions::Decimal::point).value_or(-1);
  return is_below(number, field.vocabulary.size()) ? std::optional(static_cast<std::size_t>(number)) : std::nullopt;
}

void Packer::pack_features(float* packed, const float* before) {
  const float* first = packed;
  const std::span<const Field> fields = cursor_.fields();
  for (std::size_t i = 0; i < fields.size() && fields[i].role == Role::feature; ++i) {
    packed = pack(i, packed, before != nullptr ? before + (packed - first) : nullptr);
  }
}

void Packer::pack_truths(float* packed) {
  const std::span<const Field> fields = cursor_.fields();
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (fields[i].role == Role::feature) continue;
    packed = pack(i, packed);
    const bool ends_box = fields[i].role == Role::box && (i + 1 == fields.size() || fields[i + 1].role != Role::box);
    if (ends_box) scale_box(i, std::span<float, 4>(packed - 4, 4));
  }
}

float* Packer::pack(std::size_t index, float* packed, const float* before) {
  const Field& field = cursor_.fields()[index];
  const bool is_missing = cursor_.is_missing(index);
  if (field.kind == Field::Kind::category) {
    *packed = is_missing ? static_cast<float>(stand_in(index, 0)) : place_of(index);
    return packed + 1;
  }
  if (field.kind == Field::Kind::number) {
    double value = is_missing ? stand_in(index, 0) : cursor_.number(index);
    check_value(index, value);
    field.transform(std::span(&value, 1));
    *packed = is_missing && field.marks_missing ? NAN
              : is_missing && before != nullptr ? *before
                                                : static_cast<float>(value);
    return packed + 1;
  }
  if (is_missing && field.kind == Field::Kind::date) {
    for (std::size_t i = 0; i < field.fill.size(); ++i) {
      *packed++ = static_cast<float>(i == 0 ? stand_in(index, 0) : field.fill[i]);
    }
    return packed;
  }

  if (is_missing) {
    throw cursor_.error(index, "the value is missing, and a whole array cannot be imputed; set data.missing to drop");
  }
  const Elements array = cursor_.array(index);
  if (field.role == Role::feature && array.first_shape.size() >= 2) {
    picture_size_ = {static_cast<double>(array.first_shape[1]), static_cast<double>(array.first_shape[0])};
  }
  for (std::size_t i = 0; i < array.values.size() && (!array.is_bytes || field.ids || field.is_flag); ++i) {
    if (std::isnan(array.values[i])) array.values[i] = static_cast<float>(stand_in(index, i % field.shape.back()));
    check_value(index, array.values[i]);
  }
  return std::ranges::copy(array.values, packed).out;
}

double Packer::stand_in(std::size_t index, std::size_t channel) {
  const Field& field = cursor_.fields()[index];
  if (field.role != Role::feature) {
    throw cursor_.error(index, "the target is missing; data.missing: drop leaves such rows out");
  }
  if (cursor_.options().missing == DataOptions::Missing::error) {
    throw cursor_.error(index, "the value is missing; set data.missing to impute or drop, or see data.missing_values");
  }
  ++imputed_[index];
  if (field.kind == Field::Kind::category) {
    return static_cast<double>(place_of_blank(field));
  }
  return field.ids || field.fill.empty() ? 0 : field.fill[channel];
}

float Packer::place_of(std::size_t index) {
  const Field& field = cursor_.fields()[index];
  const std::string label = cursor_.label(index);
  if (const auto place = find_label(field, label, cursor_.options())) return static_cast<float>(*place);
  if (field.role == Role::feature) {
    ++unknown_.try_emplace(index, 0, label).first->second.first;
    return -1;
  }
  throw cursor_.error(index,
                      fmt::format("found the label {}, which is out of range; {}", quote(label),
                                  field.is_numbered ? fmt::format("expected 0 to {}", field.vocabulary.size() - 1)
                                                    : suggest_among(label, field.vocabulary.values())));
}

void Packer::check_value(std::size_t index, double value) const {
  const Field& field = cursor_.fields()[index];
  if (field.is_flag && !is_below(value, 2)) {
    throw cursor_.error(index,
                        fmt::format("found {}; expected 0 or 1, as each of a classifier's several targets is", value));
  }
  if (field.ids && !is_below(value, *field.ids)) {
    throw cursor_.error(index, fmt::format("found the id {}; expected a whole number below {}: set the embedding's "
                                           "count, or list the column in data.categories",
                                           value, *field.ids));
  }
}

void Packer::scale_box(std::size_t field, std::span<float, 4> box) const {
  using enum DataOptions::BoxFormat;
  const DataOptions::BoxFormat format = cursor_.options().box_format;
  std::array<double, 4> sides{box[0], box[1], box[2], box[3]};
  for (std::size_t axis = 0; axis < 2; ++axis) {
    if (format == xywh) sides[axis + 2] += sides[axis];
    for (const std::size_t side : {axis, axis + 2}) sides[side] /= format == fractions ? 1 : picture_size_[axis];
    constexpr double rounding = 1e-5;
    if (sides[axis] >= -rounding && sides[axis] < sides[axis + 2] && sides[axis + 2] <= 1 + rounding) continue;
    throw cursor_.error(field,
                        fmt::format("found the box {}; expected one that has an area, inside the picture of {} by "
                                    "{}; see data.box_format",
                                    box, picture_size_[0], picture_size_[1]));
  }
  std::ranges::transform(sides, box.begin(), [](double side) { return static_cast<float>(side); });
}

void Packer::report(const LoadCallbacks& callbacks) const {
  constexpr std::size_t most_named = 10;
  std::size_t imputed = 0;
  std::vector<std::string> counts;
  for (const auto& [field, count] : imputed_) {
    imputed += count;
    if (counts.size() < most_named) {
      counts.push_back(fmt::format("{} in {}", count, quote(cursor_.fields()[field].name)));
    }
  }
  if (imputed_.size() > most_named) counts.emplace_back("...");
  if (imputed > 0) callbacks.note(fmt::format("Missing values imputed: {} ({})", imputed, fmt::join(counts, ", ")));
  for (const auto& [field, unknown] : unknown_) {
    // Held-out rows are bound to have some.
    (cursor_.predicts() ? callbacks.warn : callbacks.note)(
        fmt::format("column {} has values that no training row has, such as {}. Each counts as none of the "
                    "known ones. Rows: {}",
                    quote(cursor_.fields()[field].name), quote(unknown.second), unknown.first));
  }
}

std::size_t place_of_blank(const Field& field) {
  return field.vocabulary.find("", false).value_or(
      static_cast<std::size_t>(std::ranges::max_element(field.counts) - field.counts.begin()));
}

}  // namespace knurl::supervised
