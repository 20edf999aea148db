#include "runners/store/outputs.hpp"

#include <algorithm>
#include <limits>

#include "core/checksum.hpp"
#include "core/files.hpp"
#include "runners/store/checkpoints/manifest.hpp"
#include "runners/store/run_folder.hpp"
#include "runners/store/steering.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

fs::path export_log(const fs::path& run) { return run / ".knurl-exports"; }

/// The path is relative, so that it holds in a copy of the whole project, and not in a copy of the run alone.
Json export_entry(const fs::path& run, const fs::path& file, std::string_view bytes) {
  return {{"file", as_utf8(relative(file, run))}, {"checksum", Checksum().add(bytes).text()}};
}

bool is_format_2(const fs::path& run) try {
  return Manifest::read(CheckpointFolder(run, Checkpoint::last).current()).made_from.is_null();
} catch (const InputError&) {
  return false;
}

}  // namespace

bool is_export(const fs::path& file) {
  const std::string start = start_of(file, 80);
  return start.starts_with("/* Written by knurl export") || start.find("\x12\x05knurl") == 2 ||
         start.find(R"({"__metadata__":{"format":"pt","knurl.config")") == sizeof(std::uint64_t);
}

bool has_maker_mark(const fs::path& file) { return start_of(file, 200).find(maker_mark) != std::string::npos; }

void check_output(const fs::path& file, const std::function<bool(const fs::path&)>& is_own) {
  if (is_part_of_a_run(file)) throw InputError(file.string() + " is part of a run; choose another file");
  require_writable(file);
  if (!is_regular_file(file) || is_empty(file) || is_own(file)) return;
  throw InputError(file.string() +
                   " exists, and is not an earlier one of these from Knurl; remove it, or choose another file");
}

bool is_export_of(const fs::path& run, const fs::path& file) {
  if (!exists(export_log(run))) return is_format_2(run) && is_export(file);
  std::streamoff start = 0;
  const Json entry = export_entry(run, file, read_file(file, std::numeric_limits<std::size_t>::max()));
  return std::ranges::count(steering::read_lines(export_log(run), start), entry) > 0;
}

void record_export(const fs::path& run, const fs::path& file, std::string_view bytes) {
  steering::append_line(export_log(run), export_entry(run, file, bytes));
}

}  // namespace knurl
