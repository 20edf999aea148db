// A checkpoint's state.json, which vouches for its other files. docs/checkpoints.md describes it.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "runners/formats/json.hpp"
#include "runners/formats/model_file.hpp"
#include "runners/store/checkpoints/checkpoint_folder.hpp"

namespace knurl {

struct Manifest {
  /// Throws InputError, naming the file, if it is missing, damaged, altered or newer.
  [[nodiscard]] static Manifest read(const std::filesystem::path& folder);

  /// Likewise, one of its files.
  [[nodiscard]] ModelFile read_arrays(const std::string& name) const;

  /// Writes a file of the checkpoint, and records it.
  void add(const std::string& name, const ModelFile& file);
  /// Comes after the files.
  void write(std::filesystem::perms most) const;

  std::filesystem::path folder;
  std::int64_t step = 0;
  std::string signature{};
  /// For resuming. Null in `best`, and in format 1.
  ParsedJson training{};
  /// A Provenance. Null before format 3.
  ParsedJson made_from{};
  /// By file. Format 1 has none.
  std::map<std::string, std::string> checksums{};
};

/// Of the last checkpoint, or 0. The log may end before that.
[[nodiscard]] std::int64_t saved_step(const std::filesystem::path& run);

/// Throws InputError, naming the file, unless it holds what was written.
[[nodiscard]] ModelFile read_checked(const std::filesystem::path& file, const std::string& checksum);

/// Calls `read` on the folder's current checkpoint. If that throws InputError, it tries the previous one, and returns
/// what was wrong, for a warning. A trainer may be replacing them meanwhile.
[[nodiscard]] std::string read_newest(const CheckpointFolder& folder, const std::function<void(const Manifest&)>& read);

}  // namespace knurl
