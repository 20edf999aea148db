#include "runners/store/run_folder.hpp"

#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <thread>
#include <utility>

#include "core/files.hpp"
#include "runners/store/checkpoints/checkpoint_folder.hpp"
#include "runners/store/checkpoints/segments.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

/// Tells a run's config.yaml from a user's own.
constexpr std::string_view config_heading = "# Written by knurl train: every setting of this run.";

bool begins_with_word(const fs::path& file, std::string_view word) {
  std::string start(80, ' ');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start.find(word) != std::string::npos;
}

/// Each format names its maker in its first bytes.
std::vector<fs::path> exports_of(const fs::path& run) {
  std::vector<fs::path> files;
  for (const ExportFormat format : {ExportFormat::onnx, ExportFormat::safetensors, ExportFormat::c}) {
    if (begins_with_word(export_file(run, format), "knurl")) files.push_back(export_file(run, format));
  }
  return files;
}

std::vector<fs::path> files_of(const fs::path& run) {
  std::vector<fs::path> files{result_file(run), metrics_file(run), config_file(run), edits_file(run)};
  for (const Checkpoint which : {Checkpoint::best, Checkpoint::last}) {
    std::ranges::copy(CheckpointFolder(run, which).files(), std::back_inserter(files));
  }
  for (const auto& [number, file] : events_files(run)) files.push_back(file);
  return files;
}

std::shared_ptr<std::FILE> open_folder(const fs::path& path) {
  std::FILE* folder = std::fopen(path.c_str(), "re");
  if (folder == nullptr) {
    throw InputError(fmt::format("{}: cannot open the run folder: {}", path.string(), std::strerror(errno)));
  }
  return {folder, [](std::FILE* open) { std::fclose(open); }};
}

/// Any other failure means a file system without locks, which is no reason not to train.
bool is_refused(std::FILE* folder, int kind) {
  return flock(fileno(folder), kind | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

}  // namespace

RunFolder::RunFolder(fs::path path) : path_(std::move(path)) {
  if (path_.empty()) throw InputError("TrainRequest::out is empty; expected the run folder");
  if (std::error_code missing; is_directory(path_, missing)) claim();
}

void RunFolder::claim() {
  lock_ = lock_folder(path_);
  holds_a_run_ = knurl::holds_a_run(path_);
  if (holds_a_run_) return;
  for (const fs::path& file : files_of(path_)) {
    // A run that was killed as it began leaves an empty log.
    const bool is_trace = file == metrics_file(path_) && is_regular_file(symlink_status(file)) && is_empty(file);
    if (is_trace || !exists(symlink_status(file))) continue;
    throw InputError(fmt::format("{} is in the way, and Knurl did not write it; choose another --out", file.string()));
  }
}

void RunFolder::protect(const NetOptions& net) const {
  std::vector<fs::path> files = files_of(path_);
  if (holds_a_run_) std::ranges::copy(exports_of(path_), std::back_inserter(files));
  std::error_code missing;
  for (const fs::path& file : files) {
    if (equivalent(net.init_from, file, missing) || equivalent(net.init_from, file.parent_path(), missing)) {
      throw OptionError("net.init_from", "is in the run's own folder; choose another --out");
    }
  }
}

void RunFolder::begin(const Experiment& experiment, bool clears) {
  std::error_code failure;
  fs::create_directories(path_ / "checkpoints", failure);
  if (failure) throw InputError(fmt::format("'{}': cannot make the run folder: {}", path_.string(), failure.message()));
  if (!lock_) {
    claim();
    if (holds_a_run_) throw InputError(path_.string() + ": another process has just trained in this folder");
  }

  fs::remove(result_file(path_));
  if (clears && holds_a_run_) {
    for (const Checkpoint which : {Checkpoint::last, Checkpoint::best}) CheckpointFolder(path_, which).clear();
    SegmentFolder(path_).keep_only({});
    fs::remove(edits_file(path_));
    for (const auto& [number, file] : events_files(path_)) fs::remove(file);
    for (const fs::path& file : exports_of(path_)) fs::remove(file);
  }
  if (!std::ofstream(metrics_file(path_), clears ? std::ios::trunc : std::ios::app)) {
    throw write_failure(metrics_file(path_));
  }
  replace_file(config_file(path_), {config_heading, "\n", to_yaml(experiment)});
  sync_to_disk(path_);
}

void RunFolder::write_result(const Result& result) const { replace_file(result_file(path_), {to_json(result), "\n"}); }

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
  const std::filesystem::path manifest = CheckpointFolder(folder, Checkpoint::last).current() / manifest_name;
  // The heading alone is not enough: people copy a run's config to start their own.
  return (first_line.starts_with(config_heading) && exists(metrics_file(folder))) ||
         (begins_with_word(manifest, "\"format_version\"") && begins_with_word(manifest, "\"signature\""));
}

std::shared_ptr<std::FILE> lock_folder(const fs::path& folder) {
  std::shared_ptr<std::FILE> lock = open_folder(folder);
  // `is_being_trained` holds the lock for a moment.
  for (int tries = 0; is_refused(lock.get(), LOCK_EX); ++tries) {
    if (tries == 20) {
      throw InputError(
          fmt::format("{}: another process is training in this folder; choose another --out", folder.string()));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return lock;
}

bool is_part_of_run(const fs::path& file, const fs::path& run) {
  return std::ranges::any_of(files_of(run), [&](const fs::path& own) {
    return weakly_canonical(absolute(own)) == weakly_canonical(absolute(file));
  });
}

bool is_being_trained(const fs::path& run) { return is_refused(open_folder(run).get(), LOCK_SH); }

fs::path config_of_run(const fs::path& run) {
  if (is_regular_file(config_file(run))) return config_file(run);
  throw InputError(fmt::format("{} is no run folder: it {}", run.string(),
                               exists(run) ? "holds no config.yaml; of a sweep, name one run" : "does not exist"));
}

}  // namespace knurl
