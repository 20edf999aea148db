#include "supervised/readers/dialect.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "supervised/readers/record.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::supervised {
namespace {

using Decimal = DataOptions::Decimal;
using Format = DataOptions::Format;

constexpr std::size_t lines_for_header = 100;
constexpr std::size_t lines_for_decimal = 5000;

/// A record that has some text.
struct Line {
  std::size_t offset;
  std::size_t number;
  std::size_t width;
  std::size_t filled;
  std::size_t numbers = 0;
  /// Of the expected columns.
  std::size_t matches = 0;
  /// Its fields are 0, 1, 2 and so on, as pandas names columns.
  bool counts_up = true;
  /// Each of its texts is in the same column of a later line too.
  bool recurs = false;

  [[nodiscard]] bool could_be_header() const { return numbers < filled || (counts_up && filled > 2); }
};

struct Text {
  std::string_view start;
  bool is_all;

  /// Calls `use(record, offset, line)` from `offset` on, until it returns false. A misplaced quote is passed over: the
  /// delimiter may be the wrong one, and otherwise the table's reader will name its line.
  void each_record(std::size_t offset, char delimiter, const auto& use) const {
    Record record;
    for (std::size_t line = 0; offset < start.size(); offset += record.bytes, line += record.lines) {
      try {
        if (!record.split(start.substr(offset), is_all, delimiter)) return;
      } catch (const InputError&) {
        record.bytes = std::min(start.find('\n', offset), start.size()) + 1 - offset;
        record.lines = 1;
        record.fields = {"\""};
      }
      if (record.filled() > 0 && !use(record, offset, line)) return;
    }
  }
};

std::vector<Line> lines_of(const Text& text, char delimiter, const std::set<std::string>& expected) {
  std::vector<Line> lines;
  std::set<std::pair<std::size_t, std::string>> unmatched;
  text.each_record(0, delimiter, [&](const Record& record, std::size_t offset, std::size_t number) {
    Line line{offset, number, record.fields.size(), record.filled()};
    // These spaces only follow the delimiter.
    if (delimiter == ' ' && (record.fields[0].ends_with(',') || record.fields[0].ends_with(';'))) line.width = 1;
    std::set<std::string> found;
    int next = 0;
    for (const std::string_view field : record.fields) {
      if (field.empty()) continue;
      line.numbers += parse_number(field, Decimal::automatic) ? 1 : 0;
      line.counts_up = line.counts_up && field == std::to_string(next++);
      if (const std::string key = column_key(field); expected.contains(key)) found.insert(key);
    }
    line.matches = found.size();
    const bool is_remark =
        lines.empty() &&
        ((line.matches == 0 && text.start.substr(offset).starts_with("sep=")) ||
         (text.start.substr(offset).starts_with("# ") && !expected.contains(column_key(record.fields[0]))));
    if (is_remark) return true;
    for (std::size_t i = 0; i < record.fields.size(); ++i) {
      if (lines.empty() && !parse_number(record.fields[i], Decimal::automatic)) unmatched.emplace(i, record.fields[i]);
      if (!lines.empty()) unmatched.erase({i, std::string(record.fields[i])});
    }
    lines.push_back(line);
    return lines.size() < lines_for_header;
  });
  if (!lines.empty()) lines.front().recurs = unmatched.empty() && !lines.front().counts_up;
  return lines;
}

struct Candidate {
  char delimiter;
  Line first;
  bool is_header;
  /// The greatest wins: expected names; a width above 1 that most rows have; how many have it; that width.
  std::tuple<std::size_t, bool, std::size_t, std::size_t> merit;
};

Candidate best_start(const std::vector<Line>& lines, char delimiter, Format format, std::size_t given_names) {
  const bool has_names = given_names > 0;
  std::map<std::size_t, std::size_t> widths;
  for (const Line& line : lines) ++widths[line.width];
  const auto [width, agreeing] =
      *std::ranges::max_element(widths, {}, [](auto& entry) { return std::pair(entry.second, entry.first); });

  auto first = std::ranges::max_element(lines, {}, [&](const Line& line) {
    return std::pair(line.could_be_header() ? line.matches : 0, line.width == width && 2 * line.filled > width);
  });
  // Where the names are given, a row that has one of them is more likely data.
  const std::size_t matches = first->could_be_header() && 2 * first->matches > given_names ? first->matches : 0;
  bool is_header = matches > 0;
  if (!is_header) {
    // A title has few cells. A line that has many is the header, even if it is ragged.
    const std::size_t least = std::min(width, std::max<std::size_t>(2, (width + 1) / 2));
    first = std::ranges::find_if(lines, [&](const Line& line) { return line.filled >= least; });
    const bool may_skip =
        (!has_names && format != Format::lines) || (lines.front().width == 1 && lines.front().numbers == 0);
    if (first == lines.end() || !may_skip) first = lines.begin();
    is_header =
        !has_names && !first->recurs && (format == Format::lines ? first->numbers == 0 : first->could_be_header());
  }
  // Decimal commas split the rows of a single column, but not its name.
  const bool splits_numbers = delimiter == ',' && lines.front().width == 1 && width == 2 && !is_header && !has_names;
  const bool is_table = width > 1 && 2 * agreeing >= lines.size() && !splits_numbers;
  return {delimiter, *first, is_header, {matches, is_table && first->width > 1, agreeing, width}};
}

/// numpy.savetxt writes its header as a remark.
void take_remark_as_header(const Text& text, const Line& first, Dialect& dialect) {
  if (first.offset < 2 || (dialect.has_header && (first.matches > 0 || first.numbers == 0))) return;
  const std::size_t line = text.start.rfind('\n', first.offset - 2) + 1;
  if (!text.start.substr(line).starts_with("# ")) return;
  text.each_record(line + 2, dialect.delimiter, [&](const Record& record, std::size_t, std::size_t) {
    if (record.filled() == first.width)
      dialect = {dialect.delimiter, dialect.decimal, true, line + 2, first.number - 1};
    return false;
  });
}

Decimal find_decimal(const Text& text, const Dialect& dialect) {
  std::size_t lines = 0;
  // Those that cannot be separating thousands, and those that can.
  std::pair<std::size_t, std::size_t> commas;
  std::pair<std::size_t, std::size_t> points;
  text.each_record(dialect.skipped_bytes, dialect.delimiter, [&](const Record& record, std::size_t, std::size_t) {
    for (const std::string_view field : record.fields) {
      const std::size_t mark = field.find_first_of(".,");
      if (mark == std::string_view::npos || !parse_number(field, Decimal::automatic)) continue;
      auto& votes = field[mark] == ',' ? commas : points;
      ++(may_be_thousands(field) ? votes.second : votes.first);
    }
    return ++lines < lines_for_decimal;
  });
  if (commas.first + points.first > 0) return commas.first > points.first ? Decimal::comma : Decimal::point;
  // Semicolons are used because the comma is the decimal mark. But where every mark may separate thousands, the one
  // that is not chosen here gets an error.
  return dialect.delimiter == ';' && commas.second == 0 ? Decimal::comma : Decimal::point;
}

}  // namespace

Dialect find_dialect(std::string_view start, bool is_all, Format format, const ReadRequest& request) {
  const DataOptions& options = *request.options;
  const Text text{start, is_all};
  std::set<std::string> expected;
  for (const std::string& name : options.columns.empty() ? request.expected : options.columns) {
    if (!parse_number(name, Decimal::point)) expected.insert(column_key(name));
  }

  std::optional<Candidate> best;
  const std::string usual = format == Format::tsv ? "\t,;|" : format == Format::lines ? "\t,;| " : ",;\t|";
  for (const char delimiter : options.delimiter.empty() ? usual : options.delimiter) {
    const std::vector<Line> lines = lines_of(text, delimiter, expected);
    if (lines.empty()) continue;
    const Candidate candidate = best_start(lines, delimiter, format, options.columns.size());
    if (!best || candidate.merit > best->merit) best = candidate;
  }
  if (!best) throw InputError(is_all ? "it has no rows" : "found no end to its first line");

  Dialect dialect{best->delimiter, options.decimal, best->is_header, best->first.offset, best->first.number};
  if (options.columns.empty() && !request.expects_positions()) take_remark_as_header(text, best->first, dialect);
  if (dialect.decimal == Decimal::automatic) dialect.decimal = find_decimal(text, dialect);
  return dialect;
}

}  // namespace knurl::supervised
