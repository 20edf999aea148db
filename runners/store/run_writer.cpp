#include "runners/store/run_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "runners/config/parse.hpp"
#include "runners/config/secrets.hpp"
#include "runners/store/checkpoints/checkpoint_folder.hpp"
#include "runners/store/checkpoints/segments.hpp"
#include "runners/store/outputs.hpp"
#include "runners/store/run_folder.hpp"
#include "runners/store/snapshots.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

/// With every default written out, it may be past a limit that the user's own file was within.
std::string readable_config(const Experiment& experiment) {
  std::string text = fmt::format("{}\n{}", config_heading, to_yaml(experiment));
  if (text.size() > config::most_bytes) {
    throw InputError(fmt::format("with every default, the settings take {} bytes; the limit is {}", text.size(),
                                 config::most_bytes));
  }
  std::ignore = config::parse(text, {.name = "with every default, the settings", .folder = {}, .has_lines = false});
  return text;
}

}  // namespace

RunWriter::RunWriter(fs::path path) : path_(std::move(path)) {
  if (path_.empty()) throw InputError("TrainRequest::out is empty; expected the run folder");
  if (std::error_code missing; is_directory(path_, missing)) claim();
}

void RunWriter::claim() {
  lock_.emplace(path_);
  holds_a_run_ = knurl::holds_a_run(path_);
  if (holds_a_run_) return;
  for (const fs::path& file : files_of_run(path_)) {
    // A run that was killed as it began leaves an empty log.
    const bool is_trace = file == metrics_file(path_) && is_regular_file(symlink_status(file)) && is_empty(file);
    if (is_trace || !exists(symlink_status(file))) continue;
    throw InputError(fmt::format("{} is in the way, and Knurl did not write it; choose another --out", file.string()));
  }
}

void RunWriter::protect(const NetOptions& net) const {
  std::vector<fs::path> files = files_of_run(path_);
  if (holds_a_run_) std::ranges::copy(exports_of(path_), std::back_inserter(files));
  std::error_code missing;
  for (const fs::path& file : files) {
    if (equivalent(net.init_from, file, missing) || equivalent(net.init_from, file.parent_path(), missing)) {
      throw OptionError("net.init_from", "is in the run's own folder; choose another --out");
    }
  }
}

const fs::path& RunWriter::path() {
  if (!lock_) return path_;
  const fs::path held = lock_->folder();
  std::error_code missing;
  if (equivalent(path_, held, missing)) return path_;
  const fs::path now = read_symlink(held);
  if (!equivalent(now, held, missing)) throw Error(path_.string() + ": the run's folder has been removed");
  return path_ = now;
}

void RunWriter::begin(const Experiment& experiment, bool clears, const fs::path& config) {
  const std::string settings = readable_config(experiment);
  std::error_code failure;
  fs::create_directories(path_ / "checkpoints", failure);
  if (failure) throw InputError(fmt::format("'{}': cannot make the run folder: {}", path_.string(), failure.message()));
  if (!lock_) {
    claim();
    if (holds_a_run_) throw InputError(path_.string() + ": another process has just trained in this folder");
  }
  write_origin_of(path_, config);
  if (exists(result_file(path_))) result_mode_ = status(result_file(path_)).permissions();
  fs::remove(result_file(path_));
  const std::vector<fs::path> own = files_of_run(path_);
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(path_), {})) {
    if (without_partial(file) != file && std::ranges::count(own, without_partial(file)) > 0) fs::remove(file);
  }
  if (clears && holds_a_run_) clear();
  if (!std::ofstream(metrics_file(path_), clears ? std::ios::trunc : std::ios::app)) {
    throw write_failure(metrics_file(path_));
  }
  replace_file(config_file(path_), {settings}, mode_for(experiment));
  sync_to_disk(path_);
}

void RunWriter::reset() {
  fs::remove(result_file(path_));
  clear();
  fs::resize_file(metrics_file(path_), 0);
  fs::remove(config_file(path_));
}

void RunWriter::clear() const {
  for (const Checkpoint which : {Checkpoint::last, Checkpoint::best}) CheckpointFolder(path_, which).clear();
  SegmentFolder(path_).keep_only({});
  fs::remove(edits_file(path_));
  fs::remove(path_ / run_id_name);
  for (const auto& [number, file] : events_files(path_)) fs::remove(file);
  for (const fs::path& file : exports_of(path_)) fs::remove(file);
}

void RunWriter::write_result(const Result& result) {
  replace_file(result_file(path()), {to_json(result), "\n"}, result_mode_);
}

std::vector<fs::path> exports_of(const fs::path& run) {
  std::vector<fs::path> files;
  for (const ExportFormat format : {ExportFormat::onnx, ExportFormat::safetensors, ExportFormat::c}) {
    if (is_export(export_file(run, format))) files.push_back(export_file(run, format));
  }
  return files;
}

fs::perms mode_for(const Experiment& experiment) { return config::holds_secret(experiment) ? for_owner : for_anyone; }

}  // namespace knurl
