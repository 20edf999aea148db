// A run folder that this process writes. No other trainer can claim it meanwhile.
#pragma once

#include <filesystem>
#include <optional>

#include "core/files.hpp"
#include "knurl/runners/run.hpp"
#include "runners/store/run_lock.hpp"

namespace knurl {

class RunWriter {
 public:
  /// Changes nothing. Throws InputError if the folder is in use, or has someone else's file under one of a run's names.
  explicit RunWriter(std::filesystem::path path);

  /// Where the folder is now, even if it has been renamed. Throws Error if it has been removed.
  [[nodiscard]] const std::filesystem::path& path();
  [[nodiscard]] bool holds_a_run() const { return holds_a_run_; }

  /// Throws OptionError if starting anew would remove the weights that the net starts from.
  void protect(const NetOptions& net) const;

  /// Makes the folder and writes its config. With `clears`, it first removes every other file that Knurl wrote.
  void begin(const Experiment& experiment, bool clears, const std::filesystem::path& config = {});
  /// Removes the run that is there, so that any other may take its place.
  void reset();
  void write_result(const Result& result);

 private:
  void claim();
  void clear() const;

  std::filesystem::path path_;
  std::optional<FolderLock> lock_;
  bool holds_a_run_ = false;
  /// There is no result while it trains, so the next one is given the last one's mode.
  std::filesystem::perms result_mode_ = for_anyone;
};

/// Those that Knurl wrote.
[[nodiscard]] std::vector<std::filesystem::path> exports_of(const std::filesystem::path& run);

/// What a file that holds these settings may allow.
[[nodiscard]] std::filesystem::perms mode_for(const Experiment& experiment);

}  // namespace knurl
