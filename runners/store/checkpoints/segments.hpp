// A replay on disk, in files of a few megabytes that checkpoints share, so that a save writes only new rows.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/archive.hpp"
#include "runners/formats/model_file.hpp"

namespace knurl {

/// Rows `first` up to `end` of a ring.
struct Segment {
  std::string ring;
  std::size_t first = 0;
  std::size_t end = 0;
  std::string checksum{};
};
using Segments = std::vector<Segment>;

/// Returns those that hold the ring now, and calls `write` for each that is not among the `saved`.
[[nodiscard]] Segments segments_of(const std::string& name, const Ring& ring, const Segments& saved,
                                   const std::function<void(const Segment&, const ModelFile&)>& write);

class SegmentFolder {
 public:
  explicit SegmentFolder(const std::filesystem::path& run) : path_(run / "checkpoints/replay") {}

  void write(const Segment& segment, const ModelFile& rows) const;
  void sync() const;
  // These throw InputError, naming a file that is missing or altered.
  void check(const Segments& segments) const;
  void restore(const std::string& name, const Ring& ring, const Segments& segments) const;

  /// Removes every other segment, and nothing that is no segment.
  void keep_only(const Segments& segments) const;

 private:
  [[nodiscard]] std::filesystem::path file_of(const Segment& segment) const;

  std::filesystem::path path_;
};

}  // namespace knurl
