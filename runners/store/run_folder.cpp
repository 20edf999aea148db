#include "runners/store/run_folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/files.hpp"
#include "runners/formats/json.hpp"
#include "runners/store/checkpoints/checkpoint_folder.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

}  // namespace

fs::path origin_file(const fs::path& folder) { return folder / ".knurl-origin"; }

fs::path metrics_file(const fs::path& run) { return run / "metrics.jsonl"; }
fs::path result_file(const fs::path& run) { return run / "result.json"; }

fs::path edits_file(const fs::path& run) { return run / "knurl-edits.jsonl"; }
fs::path requests_file(const fs::path& run) { return run / ".knurl-requests"; }
fs::path live_file(const fs::path& run) { return run / ".knurl-live"; }

fs::path export_file(const fs::path& run, ExportFormat format) {
  return run / "exports" /
         std::array{"model.onnx", "model.safetensors", "model.h"}.at(static_cast<std::size_t>(format));
}

fs::path events_file(const fs::path& run, std::int64_t number) {
  return run / fmt::format("events.out.tfevents.{:06}.knurl", number);
}

std::map<std::int64_t, fs::path> events_files(const fs::path& run) {
  std::map<std::int64_t, fs::path> files;
  std::error_code missing;
  for (const fs::path& file : fs::directory_iterator(run, missing)) {
    const std::string ending = file.stem().extension();
    const std::int64_t number = ending.empty() ? 0 : std::strtoll(&ending[1], nullptr, 10);
    if (file == events_file(run, number)) files[number] = file;
  }
  return files;
}

fs::path config_file(const fs::path& run) { return run / "config.yaml"; }

bool holds_a_run(const fs::path& folder) {
  std::string first_line;
  std::getline(std::ifstream(config_file(folder)), first_line);
  const std::string start = start_of(CheckpointFolder(folder, Checkpoint::last).current() / manifest_name, 80);
  // The heading alone is not enough: people copy a run's config to start their own.
  return (first_line.starts_with(config_heading) && exists(metrics_file(folder))) ||
         (start.find("\"format_version\"") != std::string::npos && start.find("\"signature\"") != std::string::npos);
}

std::vector<fs::path> files_of_run(const fs::path& run) {
  std::vector<fs::path> files{result_file(run), metrics_file(run), config_file(run), edits_file(run)};
  for (const Checkpoint which : {Checkpoint::best, Checkpoint::last}) {
    std::ranges::copy(CheckpointFolder(run, which).files(), std::back_inserter(files));
  }
  for (const auto& [number, file] : events_files(run)) files.push_back(file);
  return files;
}

bool is_part_of_a_run(const fs::path& given) {
  const fs::path file = weakly_canonical(absolute(given));
  for (fs::path inside = file; inside.has_relative_path(); inside = inside.parent_path()) {
    if (inside.filename() == "checkpoints" && holds_a_run(inside.parent_path())) return true;
  }
  return holds_a_run(file.parent_path()) && std::ranges::count(files_of_run(file.parent_path()), file) > 0;
}

fs::path place_of(const fs::path& run) { return (weakly_canonical(absolute(run)) / "").parent_path(); }

Origin read_origin_of(const fs::path& folder) {
  const auto path_in = [](const fs::path& file, const char* key) {
    const Json json = parse_shallow(start_of(file, 1 << 16));
    return json.contains(key) && json[key].is_string() ? json[key].get<std::string>() : "";
  };
  // Format 2 has only the result's.
  if (!exists(origin_file(folder))) return {path_in(result_file(folder), "run_dir")};
  const fs::path before = path_in(origin_file(folder), "folder");
  const fs::path config = path_in(origin_file(folder), "config");
  const fs::path moved = weakly_canonical(folder / config.lexically_relative(before));
  return {before, !config.empty() && is_regular_file(moved) ? moved : config};
}

void write_origin_of(const fs::path& folder, const fs::path& config) {
  const fs::path source = config.empty() ? read_origin_of(folder).config : weakly_canonical(absolute(config));
  replace_file(origin_file(folder),
               {dump({{"folder", canonical(folder).string()}, {"config", source.string()}}), "\n"});
}

fs::path config_of_run(const fs::path& run) {
  if (is_regular_file(config_file(run))) return config_file(run);
  throw InputError(fmt::format("{} is no run folder: it {}", run.string(),
                               exists(run) ? "holds no config.yaml; of a sweep, name one run" : "does not exist"));
}

}  // namespace knurl
