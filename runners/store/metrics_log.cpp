#include "runners/store/metrics_log.hpp"

#include <charconv>
#include <cmath>
#include <fstream>
#include <optional>

#include "runners/formats/json.hpp"
#include "runners/store/run_folder.hpp"

namespace knurl {
namespace {

constexpr std::streamoff tail_bytes = 16 << 10;

/// Returns whether there is one at `at`, after any spaces.
bool read_number(std::string_view line, std::size_t at, auto& number) {
  const std::size_t first = std::min(line.find_first_not_of(' ', at), line.size());
  return std::from_chars(line.data() + first, line.data() + line.size(), number).ec == std::errc();
}

}  // namespace

std::optional<std::int64_t> step_of(std::string_view line) {
  constexpr std::string_view key = R"("step":)";
  const std::size_t place = line.starts_with('{') && line.ends_with('}') ? line.find(key) : std::string_view::npos;
  std::int64_t step = 0;
  return place != std::string_view::npos && read_number(line, place + key.size(), step) ? std::optional(step)
                                                                                        : std::nullopt;
}

/// A line is one flat object of numbers. A JSON parser would take many seconds over a million of them.
void read_line(std::string_view line, const NumberUser& use) {
  const std::optional<std::int64_t> step = step_of(line);
  for (std::size_t open = 0; step && (open = line.find('"', open)) != std::string_view::npos;) {
    std::size_t close = open + 1;
    bool has_escapes = false;
    for (; close < line.size() && line[close] != '"'; ++close) {
      if (line[close] != '\\') continue;
      has_escapes = true;
      ++close;
    }
    const std::string_view quoted = line.substr(open, close + 1 - open);
    open = close + 1;
    double value = 0;
    if (open >= line.size() || !read_number(line, open + 1, value) || !std::isfinite(value)) continue;
    if (!has_escapes) {
      use(quoted.substr(1, quoted.size() - 2), {*step, value});
    } else if (const auto name = ParsedJson::parse(quoted, nullptr, false); name.is_string()) {
      use(name.get<std::string>(), {*step, value});
    }
  }
}

Series read_series(const std::filesystem::path& run, const std::string& name) {
  Series series;
  const NumberUser keep = [&](std::string_view key, Point point) {
    if (key == name && (series.empty() || point.step > series.back().step)) series.push_back(point);
  };
  std::ifstream in(metrics_file(run));
  for (std::string line; std::getline(in, line);) read_line(line, keep);
  return series;
}

std::int64_t last_step(const std::filesystem::path& run) {
  std::ifstream in(metrics_file(run), std::ios::ate);
  in.seekg(std::max<std::streamoff>(in.tellg() - tail_bytes, 0));
  std::int64_t step = 0;
  for (std::string line; std::getline(in, line);) step = step_of(line).value_or(step);
  return step;
}

}  // namespace knurl
