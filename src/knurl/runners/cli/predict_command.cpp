// `knurl predict`: predictions as CSV.
#include <fmt/format.h>

#include "knurl/core/files.hpp"
#include "knurl/core/option.hpp"
#include "knurl/runners/cli/commands.hpp"
#include "knurl/runners/json.hpp"
#include "knurl/runners/predict/predict.hpp"
#include "knurl/supervised/readers/paths.hpp"
#include "knurl/supervised/readers/words.hpp"

namespace knurl::cli {
namespace {

std::string cell_of(std::string text, bool is_raw) {
  const bool is_number = text.find_first_not_of("0123456789+-.eE") == std::string::npos &&
                         supervised::parse_number(text, DataOptions::Decimal::point);
  if (!is_raw && !is_number && text.find_first_of("=+-@\t\r") == 0) text.insert(0, 1, '\'');
  // A semicolon or a tab is the delimiter of some spreadsheets, which would begin a new cell there.
  if (text.find_first_of(",;\t\"\r\n") == std::string::npos) return text;
  for (std::size_t at = 0; (at = text.find('"', at)) != std::string::npos; at += 2) text.insert(at, 1, '"');
  return '"' + text + '"';
}

std::string line_of(const std::vector<Setting>& values, bool is_raw) {
  const Overloaded cell{[&](const std::string& text) { return cell_of(text, is_raw); },
                        [](double number) { return fmt::format("{:.9g}", number); },
                        [](auto whole) { return fmt::to_string(whole); }};
  std::string line;
  for (const Setting& value : values) line += std::visit(cell, value) + ',';
  line.back() = '\n';
  return line == "\n" ? "\"\"\n" : line;  // Most readers would skip a blank line.
}

void refuse_overwriting_input(const PredictArguments& arguments) {
  for (const supervised::Shard& shard : supervised::find_shards({arguments.input.string()})) {
    std::error_code ignored;
    if (equivalent(shard.path, arguments.out, ignored)) {
      throw InputError(arguments.out.string() + " is the input; choose another --out");
    }
  }
}

}  // namespace

void predict_command(const Arguments& arguments, Output& out) {
  const PredictArguments& own = arguments.predict;
  std::optional<OutFile> file;
  if (!own.out.empty()) {
    refuse_overwriting_input(own);
    require_writable(own.out);
    file.emplace(own.out);
  }

  Json result{{"rows", 0}};
  std::int64_t rows = 0;
  std::string pending;
  const auto flush = [&] { file ? file->write(std::exchange(pending, "")) : out.print(std::exchange(pending, "")); };
  const auto write = [&](const std::vector<Setting>& values) {
    if (file || !arguments.json) pending += line_of(values, own.raw);
    if (pending.size() > 1 << 16) flush();
  };
  const auto on_columns = [&](const std::vector<std::string>& names) {
    result["columns"] = names;
    result[file ? "out" : "predictions"] = file ? Json(absolute(own.out).string()) : Json::array();
    write({names.begin(), names.end()});
  };
  const auto on_row = [&](const std::vector<Setting>& values) {
    ++rows;
    write(values);
    if (file || !arguments.json) return;
    Json& row = result["predictions"].emplace_back();
    for (const Setting& value : values) row.push_back(std::visit([](const auto& held) { return Json(held); }, value));
  };
  predict_into(
      arguments.input,
      {own.input, nullptr, own.outputs, arguments.overrides, arguments.eval.checkpoint, {}, arguments.train.verbosity},
      {on_columns, on_row});
  flush();
  if (file) file->finish();

  result["rows"] = rows;
  if (arguments.json) out.print(dump(result) + '\n');
  if (file && !arguments.json) out.print(fmt::format("Wrote {} rows to {}\n", rows, own.out.string()));
}

}  // namespace knurl::cli
