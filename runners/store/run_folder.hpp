// The run folder, as docs/runs.md lays it out.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "knurl/runners/run.hpp"

namespace knurl {

/// Tells a run's config.yaml from a user's own.
inline constexpr std::string_view config_heading = "# Written by knurl train: every setting of this run.";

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
/// Whether `file` is one that any run keeps for itself: its config, logs, result or checkpoints.
[[nodiscard]] bool is_part_of_a_run(const std::filesystem::path& file);

/// Every name that a run may use, but for its exports and replay.
[[nodiscard]] std::vector<std::filesystem::path> files_of_run(const std::filesystem::path& run);

/// Absolute, with no link and no slash at its end. It need not exist.
[[nodiscard]] std::filesystem::path place_of(const std::filesystem::path& run);

/// Where a run or a sweep was when it last began, and the config file that it was made from. Either may be empty.
struct Origin {
  std::filesystem::path folder{};
  std::filesystem::path config{};
};

[[nodiscard]] std::filesystem::path origin_file(const std::filesystem::path& folder);
[[nodiscard]] Origin read_origin_of(const std::filesystem::path& folder);
/// With no `config`, it keeps the one that it has.
void write_origin_of(const std::filesystem::path& folder, const std::filesystem::path& config);

/// Throws InputError if `run` is no run folder.
[[nodiscard]] std::filesystem::path config_of_run(const std::filesystem::path& run);

}  // namespace knurl
