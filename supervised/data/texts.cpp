// What a table's columns of text are, from its first rows: dates, ids, or the order of a series.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_set>

#include "core/option.hpp"
#include "supervised/data/survey.hpp"
#include "supervised/readers/dates.hpp"
#include "supervised/readers/picture.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::supervised {
namespace {

using DateOrder = DataOptions::DateOrder;

constexpr std::size_t rows_to_see = 20'000;

struct Texts {
  std::size_t values = 0;
  /// Those that are dates with the month first, and with the day first.
  std::array<std::size_t, 2> dates{};
  std::unordered_set<std::uint64_t> different{};
  /// A date that the two orders read differently.
  std::string doubtful{};
  /// Of the dates, in seconds.
  double earliest = INFINITY;
  double latest = -INFINITY;
  std::string unread_picture{};
  /// It has a number, an array or a picture.
  bool is_other = false;

  void add(const Cell& cell, const DataOptions& data) {
    const auto is_marker = [&](const std::string& marker) { return same_but_for_case(marker, cell.text); };
    if (is_other || cell.kind == Cell::Kind::missing) return;
    is_other = cell.kind != Cell::Kind::word || names_a_picture(cell.text) ||
               parse_number(cell.text, DataOptions::Decimal::automatic);
    if (is_other || cell.text.empty() || std::ranges::any_of(data.missing_values, is_marker)) return;
    ++values;
    different.insert(stable_hash(cell.text));
    if (names_another_picture(cell.text)) unread_picture = cell.text;
    const std::array read{parse_date(cell.text, false), parse_date(cell.text, true)};
    for (std::size_t i = 0; i < 2; ++i) dates.at(i) += read.at(i) ? 1 : 0;
    if (read[0] && read[1] && read[0]->seconds != read[1]->seconds) doubtful = cell.text;
    if (const std::optional<Date>& date = read[0] ? read[0] : read[1]) {
      earliest = std::min(earliest, date->seconds);
      latest = std::max(latest, date->seconds);
    }
  }

  [[nodiscard]] bool are_dates() const { return !is_other && 10 * std::ranges::max(dates) > 9 * values; }
  [[nodiscard]] bool are_ids() const {
    return !is_other && values >= 8 &&
           (different.size() == values || (values >= 100 && 10 * different.size() > 9 * values));
  }
};

/// How many of the last calendar features a forecast takes: the weekday and the hour, and the month once it has come
/// round a few times. Until then the month, like the date itself, only tells the net which rows it has seen.
std::size_t forecast_calendar(const Texts& dates) {
  constexpr double year = 365.25 * 24 * 3600;
  return dates.latest - dates.earliest >= 3 * year ? 3 : 2;
}

/// `dated` are the columns that are read as dates.
bool is_day_first(const std::vector<const Texts*>& dated, DateOrder order) {
  if (order != DateOrder::automatic) return order == DateOrder::day_first;
  for (const Texts* column : dated) {
    if (column->dates[0] != column->dates[1]) return column->dates[1] > column->dates[0];
  }
  for (const Texts* column : dated) {
    if (column->doubtful.empty()) continue;
    if (column->doubtful.find('.') < 3) return true;  // Nobody writes the month first with dots.
    throw OptionError("data.date_order", fmt::format("is needed for {}, as no date shows whether the day or the month "
                                                     "is first; expected day_first or month_first",
                                                     quote(column->doubtful)));
  }
  return false;
}

std::string named_column(const Source& source, const std::string& name, const std::string& key) {
  if (const auto place = find_column(source.columns, name)) return source.columns[*place];
  throw OptionError(key,
                    fmt::format("found {}, which is no column; {}", quote(name), suggest_among(name, source.columns)));
}

void leave_out_ids(Corpus& corpus, Encoding& encoding, const std::set<std::string>& ids) {
  if (ids.size() == encoding.features().size()) {
    throw OptionError(
        "data", fmt::format("column {} is different in every row, and there is no other feature. If it names pictures, "
                            "write each as a path that ends in .png or .jpg; to keep it, list it in data.categories",
                            quote(*ids.begin())));
  }
  for (const std::string& name : ids) {
    corpus.callbacks().note(fmt::format(
        "Column {} is not used, as it looks like an id; to keep it, list it in data.categories", quote(name)));
  }
  std::erase_if(encoding.fields,
                [&](const Field& field) { return field.role == Field::Role::feature && ids.contains(field.name); });
}

}  // namespace

void survey_texts(Corpus& corpus, Encoding& encoding) {
  const DataOptions& data = corpus.recipe().data;
  ReadRequest request{&data};
  for (const Field& field : encoding.fields) request.expected.push_back(field.name);
  const auto source = open_source(corpus.shards(DataSplit::train).front(), request);
  std::map<std::string, Texts> columns;
  std::vector<Texts*> in_order;
  for (const std::string& name : source->columns) in_order.push_back(&columns[name]);
  for (std::size_t row = 0; row < rows_to_see && !std::ranges::all_of(in_order, &Texts::is_other) && source->next();
       ++row) {
    for (std::size_t i = 0; i < in_order.size(); ++i) in_order[i]->add(source->cells[i], data);
  }

  if (!data.series.empty()) encoding.series = named_column(*source, data.series, "data.series");
  if (!data.time.empty() && data.time != "none") encoding.time = named_column(*source, data.time, "data.time");
  const auto first_dates = std::ranges::find_if(in_order, &Texts::are_dates);
  if (encoding.window > 0 && data.time.empty() && first_dates != in_order.end())
    encoding.time = source->columns[first_dates - in_order.begin()];

  std::vector<const Texts*> dated;
  if (!encoding.time.empty()) dated.push_back(&columns[encoding.time]);
  std::set<std::string> ids;
  for (Field& field : std::span(encoding.fields).first(encoding.features().size())) {
    const Texts& texts = columns[field.name];
    if (field.ids || find_column(data.categories, field.name) || field.name == encoding.series || !data.shape.empty())
      continue;
    if (!texts.unread_picture.empty() && texts.are_ids()) {
      throw OptionError("data", fmt::format("column {} has {}; Knurl reads only PNG and JPEG pictures",
                                            quote(field.name), quote(texts.unread_picture)));
    }
    if (texts.are_dates()) {
      field.kind = Field::Kind::date;
      field.shape = {encoding.window > 0 ? forecast_calendar(texts) : calendar_size};
      dated.push_back(&texts);
    } else if (texts.are_ids() && data.features.empty()) {
      ids.insert(field.name);
    }
  }
  encoding.is_day_first = is_day_first(dated, data.date_order);
  leave_out_ids(corpus, encoding, ids);
}

}  // namespace knurl::supervised
