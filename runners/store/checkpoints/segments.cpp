#include "runners/store/checkpoints/segments.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <set>

#include "core/files.hpp"
#include "runners/store/checkpoints/manifest.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

/// A save writes the unfinished one again, so this is the most that it writes twice.
constexpr std::size_t segment_bytes = 8 << 20;

std::size_t row_bytes(const Ring::Column& column) { return column.width * size_of(column.type); }

std::span<std::byte> ring_row(const Ring& ring, const Ring::Column& column, std::size_t number) {
  return {static_cast<std::byte*>(column.data) + number % ring.capacity * row_bytes(column), row_bytes(column)};
}

ModelFile gather(const Ring& ring, const Segment& segment) {
  ModelFile file;
  const std::size_t rows = segment.end - segment.first;
  for (const Ring::Column& column : ring.columns) {
    std::vector<std::byte> bytes(rows * row_bytes(column));
    std::byte* next = bytes.data();
    for (std::size_t row = segment.first; row < segment.end; ++row) {
      next = std::ranges::copy(ring_row(ring, column, row), next).out;
    }
    file.arrays[std::string(column.name)] = {{bytes.data(), rows * column.width, column.type}, {rows, column.width}};
  }
  return file;
}

void scatter(const ModelFile& file, const Segment& segment, const Ring& ring) {
  for (const Ring::Column& column : ring.columns) {
    const auto found = file.arrays.find(std::string(column.name));
    // As in Archive::masks.
    if (column.name.ends_with("masks") &&
        (column.width == 0 || found == file.arrays.end() || found->second.view().size() == 0)) {
      for (std::size_t row = segment.first; row < segment.end; ++row) {
        std::ranges::fill(ring_row(ring, column, row), std::byte{1});
      }
      continue;
    }
    if (found == file.arrays.end() || found->second.view().type() != column.type ||
        found->second.shape() != Shape{segment.end - segment.first, column.width}) {
      throw InputError(fmt::format("its {} do not suit this replay", column.name));
    }
    for (std::size_t row = std::max(segment.first, ring.oldest()); row < segment.end; ++row) {
      const auto bytes = found->second.view().bytes().subspan((row - segment.first) * row_bytes(column));
      std::ranges::copy(bytes.first(row_bytes(column)), ring_row(ring, column, row).begin());
    }
  }
}

}  // namespace

Segments segments_of(const std::string& name, const Ring& ring, const Segments& saved,
                     const std::function<void(const Segment&, const ModelFile&)>& write) {
  std::size_t bytes = 0;
  for (const Ring::Column& column : ring.columns) bytes += row_bytes(column);
  const std::size_t rows = std::max<std::size_t>(segment_bytes / std::max<std::size_t>(bytes, 1), 1);
  std::map<std::size_t, Segment> by_end;
  for (const Segment& segment : saved) {
    if (segment.ring == name) by_end.emplace(segment.end, segment);
  }

  Segments segments;
  for (std::size_t first = ring.oldest(); first < ring.added; first = segments.back().end) {
    Segment segment{name, first, std::min((first / rows + 1) * rows, ring.added)};
    if (const auto old = by_end.find(segment.end); old != by_end.end() && old->second.first <= first) {
      segment = old->second;
    } else {
      const ModelFile file = gather(ring, segment);
      segment.checksum = checksum_of(file);
      write(segment, file);
    }
    segments.push_back(segment);
  }
  return segments;
}

void SegmentFolder::write(const Segment& segment, const ModelFile& rows) const {
  fs::create_directory(path_);
  write_model(file_of(segment), rows);
}

void SegmentFolder::sync() const {
  if (exists(path_)) sync_to_disk(path_);
}

void SegmentFolder::check(const Segments& segments) const {
  for (const Segment& segment : segments) std::ignore = read_checked(file_of(segment), segment.checksum);
}

void SegmentFolder::restore(const std::string& name, const Ring& ring, const Segments& segments) const {
  std::size_t covered = ring.oldest();
  for (const Segment& segment : segments) {
    if (segment.ring != name || segment.first > covered) continue;
    const ModelFile file = read_model(file_of(segment));
    naming_file(file_of(segment), [&] { scatter(file, segment, ring); });
    covered = segment.end;
  }
  if (covered != ring.added) throw InputError(fmt::format("{}: it lacks row {}", path_.string(), covered));
}

void SegmentFolder::keep_only(const Segments& segments) const {
  if (!is_directory(path_)) return;
  std::set<fs::path> kept;
  for (const Segment& segment : segments) kept.insert(file_of(segment));
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(path_), {})) {
    const char* pattern = "?(rank_+([0-9]).)agent.+([a-z_.])-+([0-9])-+([0-9]).safetensors";
    if (!kept.contains(file) && fnmatch(pattern, without_partial(file).filename().c_str(), FNM_EXTMATCH) == 0) {
      fs::remove(file);
    }
  }
  if (!is_symlink(path_) && is_empty(path_)) fs::remove(path_);
}

fs::path SegmentFolder::file_of(const Segment& segment) const {
  return path_ / fmt::format("{}-{}-{}.safetensors", segment.ring, segment.first, segment.end);
}

}  // namespace knurl
