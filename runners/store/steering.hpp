// The files through which the board steers a trainer. They work wherever the run's folder can be reached.
#pragma once

#include <filesystem>
#include <string>

#include "runners/formats/json.hpp"

namespace knurl::steering {

/// The objects of a file of JSON lines, from byte `offset` on, which it moves past the last whole line.
[[nodiscard]] std::vector<Json> read_lines(const std::filesystem::path& file, std::streamoff& offset);
/// In one write, so that lines from several processes do not mix. It follows no link.
void append_line(const std::filesystem::path& file, const Json& line);

/// Each has a `step` and an `action`. That of `set` has a `key` and a `value`, which is null for the config's own.
[[nodiscard]] std::vector<Json> read_edits(const std::filesystem::path& run);

}  // namespace knurl::steering
