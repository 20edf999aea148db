// `knurl predict`: predictions as CSV.
#include <fmt/format.h>

#include <algorithm>

#include "core/files.hpp"
#include "runners/formats/csv.hpp"
#include "runners/formats/json.hpp"
#include "runners/predict/predict.hpp"
#include "runners/store/outputs.hpp"
#include "supervised/readers/paths.hpp"
#include "tools/cli/commands.hpp"
#include "tools/cli/stored_runs.hpp"

namespace knurl::cli {
namespace {

void refuse_overwriting(const std::vector<std::string>& files, const std::filesystem::path& out, const char* what) {
  std::vector<supervised::Shard> shards;
  try {
    shards = supervised::find_shards(files);
  } catch (const InputError&) {
    return;  // What is not there cannot be lost.
  }
  std::error_code ignored;
  if (std::ranges::none_of(shards,
                           [&](const supervised::Shard& shard) { return equivalent(shard.path, out, ignored); })) {
    return;
  }
  throw InputError(fmt::format("{} is {}; choose another --out", out.string(), what));
}

/// A CSV has no place for its maker's name. So it must have this same header, or only the columns of predictions.
bool holds_predictions(const std::filesystem::path& file, const std::string& header) {
  const std::string start = start_of(file, std::max<std::size_t>(header.size(), 1 << 16));
  if (start.starts_with(header)) return true;
  const std::string line = start.substr(0, start.find('\n'));
  for (std::size_t at = 0; at != std::string::npos; at = line.find(',', at + 1)) {
    const auto begins = [&](std::string_view word) { return line.compare(at, word.size(), word) == 0; };
    if (!std::ranges::any_of(std::array{"prediction", ",prediction", ",p_", ",q_", ",error", ",file"}, begins)) {
      return false;
    }
  }
  return true;
}

}  // namespace

void predict_command(const Arguments& arguments, Output& out) {
  const PredictArguments& own = arguments.predict;
  std::optional<OutFile> file;
  const auto check = [&](const Experiment& experiment) {
    if (own.out.empty()) return;
    refuse_overwriting({own.input.string()}, own.out, "the input");
    const DataOptions& data = experiment.data;
    for (const auto& files : {data.train, data.validation.files, data.test.files}) {
      refuse_overwriting(files, own.out, "the run's data");
    }
  };

  Json result{{"rows", 0}};
  std::int64_t rows = 0;
  std::string pending;
  const auto flush = [&] { file ? file->write(std::exchange(pending, "")) : out.print(std::exchange(pending, "")); };
  const auto write = [&](const std::vector<Setting>& values) {
    if (file || !arguments.json) pending += csv_line(values, own.raw);
    if (pending.size() > 1 << 16) flush();
  };
  const auto on_columns = [&](const std::vector<std::string>& names) {
    if (!own.out.empty()) {
      check_output(own.out, [&](const auto& old) {
        return holds_predictions(old, csv_line({names.begin(), names.end()}, own.raw));
      });
      file.emplace(own.out);
    }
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
  predict_into(LocalRuns(arguments.input, arguments.train.should_stop).path(),
               {own.input,
                nullptr,
                own.outputs,
                arguments.overrides,
                arguments.eval.checkpoint,
                {},
                arguments.train.verbosity,
                own.sample},
               {on_columns, on_row, check});
  flush();
  if (file) file->finish();

  result["rows"] = rows;
  if (arguments.json) out.print(dump(result) + '\n');
  if (file && !arguments.json) out.print(fmt::format("Wrote {} rows to {}\n", rows, own.out.string()));
}

}  // namespace knurl::cli
