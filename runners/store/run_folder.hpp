// The run folder, as docs/runs.md lays it out.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "knurl/runners/run.hpp"

namespace knurl {

/// A run folder that this process will write. No other trainer can claim it meanwhile.
class RunFolder {
 public:
  /// Changes nothing. Throws InputError if the folder is in use, or has someone else's file under one of a run's names.
  explicit RunFolder(std::filesystem::path path);

  [[nodiscard]] bool holds_a_run() const { return holds_a_run_; }
  /// Throws OptionError if starting anew would remove the weights that the net starts from.
  void protect(const NetOptions& net) const;

  /// Makes the folder and writes its config. With `clears`, it first removes every other file that Knurl wrote.
  void begin(const Experiment& experiment, bool clears);
  void write_result(const Result& result) const;

 private:
  void claim();

  std::filesystem::path path_;
  std::shared_ptr<std::FILE> lock_;
  bool holds_a_run_ = false;
};

[[nodiscard]] std::filesystem::path config_file(const std::filesystem::path& run);
[[nodiscard]] std::filesystem::path metrics_file(const std::filesystem::path& run);
[[nodiscard]] std::filesystem::path result_file(const std::filesystem::path& run);
/// What was done to the run from the board.
[[nodiscard]] std::filesystem::path edits_file(const std::filesystem::path& run);
/// While it trains: what the board asks of it, and what it tells the board.
[[nodiscard]] std::filesystem::path requests_file(const std::filesystem::path& run);
[[nodiscard]] std::filesystem::path live_file(const std::filesystem::path& run);
[[nodiscard]] std::filesystem::path export_file(const std::filesystem::path& run, ExportFormat format);
/// Later numbers sort later.
[[nodiscard]] std::filesystem::path events_file(const std::filesystem::path& run, std::int64_t number);
/// Those that are there, by number.
[[nodiscard]] std::map<std::int64_t, std::filesystem::path> events_files(const std::filesystem::path& run);

[[nodiscard]] bool holds_a_run(const std::filesystem::path& folder);
/// Until the result is destroyed. Throws InputError if another process has it.
[[nodiscard]] std::shared_ptr<std::FILE> lock_folder(const std::filesystem::path& folder);
/// Whether `file` is a run's config, log, result or checkpoint.
[[nodiscard]] bool is_part_of_run(const std::filesystem::path& file, const std::filesystem::path& run);
[[nodiscard]] bool is_being_trained(const std::filesystem::path& run);

/// Throws InputError if `run` is no run folder.
[[nodiscard]] std::filesystem::path config_of_run(const std::filesystem::path& run);

}  // namespace knurl
