// CSV, TSV, and lines of values with no header.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/option.hpp"
#include "supervised/readers/bytes.hpp"
#include "supervised/readers/dialect.hpp"
#include "supervised/readers/limits.hpp"
#include "supervised/readers/record.hpp"
#include "supervised/readers/words.hpp"

namespace knurl::supervised {
namespace {

constexpr std::size_t sample_bytes = 1 << 20;

class Table final : public Source {
 public:
  Table(const Shard& shard, const ReadRequest& request) : in_(shard.path) {
    in_.begin_text();
    folder = shard.path.parent_path();
    const Dialect dialect = sniff(shard.format, request);
    delimiter_ = dialect.delimiter;
    decimal = dialect.decimal;
    in_.skip(dialect.skipped_bytes);
    line_ = next_line_ = dialect.skipped_lines + 1;
    if (dialect.skipped_lines > 0) notes.push_back(fmt::format("{}: the table begins on line {}", in_.name(), line_));
    look();
    dialect.has_header ? read_header() : name_by_position(shard.format, request);
    if (dialect.has_header && look() && record_.fields.size() > columns.size() &&
        record_.fields.size() == request.options->columns.size()) {
      columns = request.options->columns;
    }
    cells.resize(columns.size(), {.kind = Cell::Kind::word});
  }

  bool next() override {
    // Empty rows count only if a row with text follows them.
    while (look() && record_.filled() == 0) {
      if (!record_.is_blank || columns.size() == 1) {
        if (empty_rows_++ == 0) first_empty_line_ = line_;
      }
      pass();
    }
    if (record_.bytes == 0) return false;
    if (empty_rows_ > 0) {
      --empty_rows_;
      line_ = first_empty_line_++;
      for (Cell& cell : cells) cell.text = {};
      return true;
    }
    check_width();
    for (std::size_t i = 0; i < cells.size(); ++i) cells[i].text = record_.fields[i];
    pass();
    return true;
  }

  [[nodiscard]] std::string place() const override { return fmt::format("{}:{}", in_.name(), line_); }

 private:
  Dialect sniff(DataOptions::Format format, const ReadRequest& request) {
    std::size_t size = sample_bytes;
    const auto has_lines = [](std::string_view text) {
      return std::ranges::count(text, '\n') > 3 || std::ranges::count(text, '\r') > 3;
    };
    while (size < most_record_bytes && in_.peek(size).size() >= size && !has_lines(in_.peek(size))) size *= 4;
    const std::string_view start = in_.peek(size).substr(0, size);
    try {
      return find_dialect(start, start.size() < size, format, request);
    } catch (const InputError& problem) {
      throw in_.error(problem.what());
    }
  }

  /// Splits the next record, and stays before it.
  bool look() {
    line_ = next_line_;
    for (std::size_t wanted = 1; wanted <= 2 * most_record_bytes;) {
      const std::string_view text = in_.peek(wanted);
      try {
        if (record_.split(text, text.size() < wanted, delimiter_)) return record_.bytes > 0;
      } catch (const InputError& problem) {
        throw error(problem.what());
      }
      wanted = 2 * text.size() + 1;
    }
    throw error(fmt::format("found a row past the limit of {} bytes; a quote may be open", most_record_bytes));
  }

  void pass() {
    in_.skip(record_.bytes);
    text_bytes += record_.bytes;
    next_line_ += record_.lines;
  }

  void read_header() {
    columns.assign(record_.fields.begin(), record_.fields.end());
    while (columns.back().empty()) columns.pop_back();
    std::set<std::string_view> seen;
    for (const std::string& name : columns) {
      if (!is_utf8(name)) throw error("its header is not UTF-8; save it as CSV in UTF-8");
      if (!name.empty() && !seen.insert(name).second) throw error(fmt::format("two columns are named {}", quote(name)));
    }
    pass();
  }

  void name_by_position(DataOptions::Format format, const ReadRequest& request) {
    columns = request.given_names(record_.fields.size());
    if (!columns.empty()) return;
    if (format != DataOptions::Format::lines && !request.expects_positions()) {
      throw error(fmt::format("found numbers, and no header; add one{}",
                              request.predicts ? "" : ", or give the names in data.columns"));
    }
    is_positional = true;
    for (std::size_t i = 0; i < record_.fields.size(); ++i) columns.push_back(std::to_string(i));
  }

  /// A delimiter may end every row. One that ends only some is more likely a comma too many.
  void check_width() {
    const std::vector<std::string_view>& fields = record_.fields;
    if (first_width_ == 0) first_width_ = fields.size();
    const bool has_empty_tail =
        fields.size() > columns.size() && fields.size() == first_width_ &&
        std::all_of(fields.begin() + std::ssize(columns), fields.end(), [](auto field) { return field.empty(); });
    if (fields.size() == columns.size() || has_empty_tail) return;
    throw error(fmt::format("found {} value{}; expected {}, one for each column", fields.size(),
                            fields.size() == 1 ? "" : "s", columns.size()));
  }

  ByteReader in_;
  char delimiter_ = ',';
  Record record_;
  std::size_t line_ = 1;
  std::size_t next_line_ = 1;
  std::size_t first_width_ = 0;
  std::size_t empty_rows_ = 0;
  std::size_t first_empty_line_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_table(const Shard& shard, const ReadRequest& request) {
  return std::make_unique<Table>(shard, request);
}

}  // namespace knurl::supervised
