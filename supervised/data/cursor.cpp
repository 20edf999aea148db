#include "supervised/data/cursor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <map>
#include <set>

#include "core/option.hpp"
#include "core/random.hpp"
#include "supervised/readers/dates.hpp"
#include "supervised/readers/limits.hpp"
#include "supervised/readers/picture.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::supervised {
namespace {

std::optional<double> parse_flag(std::string_view text) {
  if (same_but_for_case(text, "true") || same_but_for_case(text, "yes")) return 1;
  if (same_but_for_case(text, "false") || same_but_for_case(text, "no")) return 0;
  return std::nullopt;
}

std::string advice_for(std::string_view text, const Field& field, DataOptions::Decimal chosen) {
  if (parse_number(text, DataOptions::Decimal::automatic)) {
    if (chosen != DataOptions::Decimal::automatic) {
      return "its mark is not the one that data.decimal names; save the numbers with no thousands separator";
    }
    return "its mark is in doubt: if it separates thousands, remove it, and if it is the decimal mark, set "
           "data.decimal";
  }
  if (field.is_flag) return "each of a classifier's several targets is 0 or 1";
  const std::string mend = looks_numeric(text) ? "write it with no unit or separator" : "correct it";
  return mend + ", or see data.missing_values" +
         (field.role == Field::Role::feature ? ", data.categories and data.ignore" : "");
}

bool has_nan(const auto& values) {
  return std::ranges::any_of(values, [](auto value) { return std::isnan(value); });
}

}  // namespace

Cursor::Cursor(std::vector<Shard> shards, std::span<const Field> fields, ReadRequest request, LoadCallbacks callbacks)
    : shards_(std::move(shards)), fields_(fields), request_(std::move(request)), callbacks_(std::move(callbacks)) {
  for (const Field& field : fields) request_.expected.push_back(field.name);
}

bool Cursor::next() {
  interrupted_.clear();
  while (true) {
    callbacks_.throw_if_stopped();
    if (source_ && source_->next()) {
      if (request_.skips_totals && is_total()) continue;
      if (predicts() || !is_left_out()) break;
      ++dropped_;
      interrupted_.insert(series());
      continue;
    }
    if (source_) {
      for (const std::string& note : source_->notes) callbacks_.note(note);
      text_bytes_ += source_->text_bytes;
      source_.reset();
    }
    if (opened_ == shards_.size()) return false;
    open_next();
  }
  ++rows_in_shard_;
  return true;
}

void Cursor::open_next() {
  source_ = open_source(shards_[opened_++], request_);
  rows_in_shard_ = 0;
  sum_ = largest_ = 0;
  bind_columns();
  const auto place_of = [&](const std::string& name) -> std::optional<std::size_t> {
    const auto place = name.empty() ? std::nullopt : find_column(source_->columns, name);
    if (place || name.empty() || predicts()) return place;
    throw InputError(fmt::format("{}: it has no column {}", path().string(), quote(name)));
  };
  time_column_ = place_of(request_.time);
  series_column_ = place_of(request_.series);
  if (time_column_ && (!is_regular_file(path()) || file_size(path()) <= most_sorted_bytes)) {
    source_ = in_time_order(std::move(source_), series_column_, [this](const Source& rows) { return time_of(rows); });
  }
}

/// A spreadsheet's row of totals would pass for one enormous example.
bool Cursor::is_total() {
  const auto target = std::ranges::lower_bound(fields_, Field::Role::target, {}, &Field::role);
  if (target == fields_.end()) return false;
  const double value =
      parse_number(cell(static_cast<std::size_t>(target - fields_.begin())).text, source_->decimal).value_or(0);
  if (!std::isfinite(value)) return false;
  constexpr double rounding = 1e-3;  // A sheet adds the values before it rounds them.
  if (std::abs(value) > 4 * largest_ && std::abs(value - sum_) < rounding * std::abs(sum_)) {
    callbacks_.note(fmt::format("{}: 1 row of totals is left out, as its {} is the sum of those above",
                                source_->place(), quote(target->name)));
    return true;
  }
  sum_ += value;
  largest_ = std::max(largest_, std::abs(value));
  return false;
}

std::string Cursor::series() const {
  if (!series_column_) return "";
  const Cell& name = source_->cells[*series_column_];
  return name.kind == Cell::Kind::number ? fmt::to_string(name.number) : std::string(name.text);
}

double Cursor::time_of(const Source& rows) const {
  const Cell& one = rows.cells[time_column_.value()];
  if (const auto date = parse_date(one.text, request_.is_day_first)) return date->seconds;
  const double number =
      one.kind == Cell::Kind::number ? one.number : parse_number(one.text, rows.decimal).value_or(NAN);
  if (std::isfinite(number)) return number;
  throw rows.error(
      fmt::format("column {}: found {}; expected a date or a number, as it orders the rows; or see data.time",
                  quote(request_.time), quote(one.text)));
}

void Cursor::bind_columns() {
  const std::vector<std::string>& names = source_->columns;
  std::set<std::string_view> wanted;
  for (const Field& field : fields_) wanted.insert(field.name);
  // A loose match must be the only one, and not some other field's own column.
  std::map<std::string_view, std::size_t> exact;
  std::multimap<std::string, std::size_t> loose;
  for (std::size_t i = 0; i < names.size(); ++i) {
    exact.emplace(names[i], i);
    if (!wanted.contains(names[i])) loose.emplace(column_key(names[i]), i);
  }
  const bool has_one_feature = std::ranges::count(fields_, Field::Role::feature, &Field::role) == 1;
  columns_.clear();
  hashed_.clear();
  for (const Field& field : fields_) {
    const std::string key = column_key(field.name);
    if (!exact.contains(field.name) && loose.count(key) == 1) exact.emplace(field.name, loose.extract(key).mapped());
    auto found = exact.find(field.name);
    // A file of arrays or pictures has no names of its own, so it serves a model of one such feature.
    for (const std::string_view name : {"image", "features"}) {
      if (found == exact.end() && has_one_feature && field.is_array() && field.role == Field::Role::feature) {
        found = exact.find(name);
      }
    }
    if (found == exact.end()) {
      const bool lacks_labels = field.name == "label" && names.size() == 1;
      throw InputError(fmt::format("{}: it has no column {}; {}", shards_[shard()].path.string(), quote(field.name),
                                   lacks_labels ? "give its targets in data.labels, validation_labels or test_labels"
                                                : suggest_among(field.name, names, "it has only")));
    }
    columns_.push_back(found->second);
  }
}

bool Cursor::is_missing(const Cell& one) const {
  if (one.kind != Cell::Kind::word) {
    return one.kind == Cell::Kind::missing || (one.kind == Cell::Kind::number && std::isnan(one.number));
  }
  return one.text.empty() || std::ranges::any_of(options().missing_values, [&](const std::string& marker) {
           return marker.size() == one.text.size() && same_but_for_case(marker, one.text);
         });
}

/// No target can be imputed. A series keeps such a row, for the windows after it.
bool Cursor::is_left_out() const {
  const bool drops = options().missing == DataOptions::Missing::drop;
  if (!drops && (options().missing != DataOptions::Missing::impute || options().window)) return false;
  for (std::size_t field = 0; field < fields_.size(); ++field) {
    if (!drops && fields_[field].role == Field::Role::feature) continue;
    if (is_missing(field)) return true;
    if (cell(field).kind != Cell::Kind::array) continue;
    const ArrayView array = cell(field).array;
    if (array.type() == DType::float64 && has_nan(array.as<double>())) return true;
    if (array.type() == DType::float32 && has_nan(array.as<float>())) return true;
  }
  return false;
}

double Cursor::number(std::size_t field) const {
  const Cell& one = cell(field);
  if (one.kind != Cell::Kind::word && one.kind != Cell::Kind::number) {
    throw error(field, "found several values; expected a number");
  }
  std::optional<double> number = one.kind == Cell::Kind::number ? one.number : parse_number(one.text, source_->decimal);
  if (!number && fields_[field].is_flag) number = parse_flag(one.text);
  if (!number) {
    throw error(field, fmt::format("found {}; expected a number; {}", quote(one.text),
                                   advice_for(one.text, fields_[field], options().decimal)));
  }
  if (!(std::abs(*number) <= FLT_MAX)) throw error(field, fmt::format("found {}; expected a finite float32", *number));
  return *number;
}

std::string Cursor::label(std::size_t field) const {
  const Cell& one = cell(field);
  if (one.kind == Cell::Kind::number && !(std::abs(one.number) < 0x1p53)) {
    throw error(field, "found a number too large to tell from its neighbours; store it as text");
  }
  if (one.kind == Cell::Kind::number) return fmt::to_string(one.number + 0.0);
  if (one.kind != Cell::Kind::word) throw error(field, "found several values; expected one label or category");
  if (one.text.size() > most_label_bytes) {
    throw error(
        field, fmt::format("found a text past the limit of {} bytes; add the column to data.ignore", most_label_bytes));
  }
  std::string text(one.text);
  if (text.find_first_of(".,") != std::string::npos) {
    const std::optional<double> number = parse_number(text, source_->decimal);
    const bool is_whole = number && *number == std::trunc(*number) && std::abs(*number) < 0x1p53;
    if (is_whole && !find_column(options().categories, fields_[field].name)) return fmt::to_string(*number + 0.0);
    if (number) std::ranges::replace(text, ',', '.');
  }
  const bool is_ascii = std::ranges::all_of(text, [](unsigned char letter) { return letter < 128; });
  if (!is_ascii && !is_utf8(text)) throw error(field, "found text that is not UTF-8; save the file in UTF-8");
  return text;
}

std::uint64_t Cursor::hash_of(const Cell& one) const {
  if (is_missing(one)) return 0;
  if (one.kind == Cell::Kind::array) {
    return stable_hash({static_cast<const char*>(one.array.data()), one.array.bytes().size()});
  }
  if (one.kind == Cell::Kind::bytes) return stable_hash(one.text);
  if (const auto number = one.kind == Cell::Kind::number ? one.number : parse_number(one.text, source_->decimal)) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(*number) + 0.0F) + std::uint64_t{1};
  }
  if (!names_a_picture(one.text)) return stable_hash(lower_case(one.text));
  // Its folder is its label, which may have been corrected.
  std::error_code missing;
  const std::filesystem::path file = source_->folder / one.text;
  return stable_hash(file.filename().string()) + file_size(file, missing);
}

std::optional<std::uint64_t> Cursor::hash_of(const std::vector<std::string>& columns) const {
  const auto [found, is_new] = hashed_.try_emplace(&columns);
  std::vector<std::size_t>& places = found->second;
  if (is_new) {
    std::map<std::string, std::size_t> known;
    for (std::size_t i = 0; i < source_->columns.size(); ++i) known.emplace(column_key(source_->columns[i]), i);
    for (std::size_t i = 0; i < fields_.size(); ++i) known[column_key(fields_[i].name)] = columns_[i];
    for (const std::string& name : columns) {
      if (const auto place = known.find(column_key(name)); place != known.end()) places.push_back(place->second);
    }
  }
  if (places.size() < columns.size()) return std::nullopt;
  std::uint64_t hash = 0;
  for (const std::size_t place : places) {
    hash = std::rotl(hash ^ hash_of(source_->cells[place]), 23) * 0x9e3779b97f4a7c15;
  }
  return hash;
}

InputError Cursor::error(std::size_t field, std::string_view problem) const {
  return source_->error(fmt::format("column {}: {}", quote(fields_[field].name), problem));
}

}  // namespace knurl::supervised
