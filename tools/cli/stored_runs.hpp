// Commands take a store's address wherever they take a run, or a folder of runs.
#pragma once

#include <filesystem>
#include <optional>

#include "core/files.hpp"
#include "runners/store/snapshots.hpp"

namespace knurl::cli {

/// A folder as it is, or else a temporary copy of the runs at an address, less their replays.
class LocalRuns {
 public:
  enum class Need : std::uint8_t { one_run, one_config, any_runs, any_scores };

  /// Throws InputError.
  LocalRuns(const std::filesystem::path& given, const std::function<bool()>& should_stop, Need need = Need::one_run);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] bool is_copy() const { return reader_.has_value(); }
  /// Of a copy. Returns whether the store has any run.
  bool refresh() const;

 private:
  std::filesystem::path path_;
  bool needs_weights_;
  std::optional<TemporaryPath> folder_;
  std::optional<SnapshotReader> reader_;
};

}  // namespace knurl::cli
