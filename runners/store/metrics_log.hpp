// Reading metrics.jsonl, which may be long, and may be being written.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace knurl {

struct Point {
  std::int64_t step;
  double value;
};
/// In order of step.
using Series = std::vector<Point>;

using NumberUser = std::function<void(std::string_view name, Point point)>;

/// Nothing if the line is damaged.
[[nodiscard]] std::optional<std::int64_t> step_of(std::string_view line);
/// Gives `use` each finite number of a line that is whole.
void read_line(std::string_view line, const NumberUser& use);

// These pass over a damaged line, and take a missing log for an empty one.

[[nodiscard]] Series read_series(const std::filesystem::path& run, const std::string& name);
/// 0 if there is no line.
[[nodiscard]] std::int64_t last_step(const std::filesystem::path& run);

}  // namespace knurl
