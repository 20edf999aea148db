// `knurl predict`: predictions as CSV.
#include <fmt/format.h>

#include "core/files.hpp"
#include "runners/formats/csv.hpp"
#include "runners/formats/json.hpp"
#include "runners/predict/predict.hpp"
#include "supervised/readers/paths.hpp"
#include "tools/cli/commands.hpp"

namespace knurl::cli {
namespace {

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
    if (file || !arguments.json) pending += csv_line(values, own.raw);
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
