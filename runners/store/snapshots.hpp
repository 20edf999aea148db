// A run folder as a store holds it. No object is ever changed, as a store cannot replace several at once:
//
//   knurl-TURN-TAG/claim              each trainer writes in a folder of its own, with a TURN above all before it
//   knurl-TURN-TAG/N/index.json       snapshot N: for each file of the run, its object and its size
//   knurl-TURN-TAG/N/config.yaml ...  the files that changed in snapshot N
//
// The run is the last snapshot whose objects have all arrived.
#pragma once

#include <optional>

#include "core/object_store.hpp"

namespace knurl {

inline constexpr int snapshot_format = 1;
inline constexpr const char* index_name = "index.json";
/// In a run folder: a random name that tells this run from another with the same settings.
inline constexpr const char* run_id_name = ".knurl-id";

using Listing = std::map<std::string, std::uintmax_t>;

/// The trainer's folder that `object` begins with, or nothing if it is not Knurl's. Later trainers sort later.
[[nodiscard]] std::string writer_of(const std::string& object);

struct Snapshot {
  std::string id;
  /// Of its last checkpoint.
  std::int64_t step = 0;
  /// By their paths in the run.
  std::map<std::string, std::string> objects{};
};

/// Reads the runs at an address, or in the folders under it.
class SnapshotReader {
 public:
  /// Chooses the files to download. A run with none is left alone.
  using Choice = std::function<bool(const Snapshot& snapshot, const std::string& file)>;

  /// What it downloads stays in `cache`, for the next call. With `is_one_run`, it ignores the folders under the
  /// address.
  SnapshotReader(ObjectStore store, std::filesystem::path cache, bool is_one_run)
      : store_(std::move(store)), cache_(std::move(cache)), is_one_run_(is_one_run) {}

  /// By each run's folder under the address. A trainer may be replacing them meanwhile. Throws InputError.
  [[nodiscard]] std::map<std::string, Snapshot> fetch(const Choice& wants) const;
  /// Links those of its files that were downloaded into a run folder. If it is cut short, no checkpoint counts.
  void place(const Snapshot& snapshot, const std::filesystem::path& run) const;
  /// Both, for every run. Returns whether there was any.
  bool copy_to(const std::filesystem::path& folder, const Choice& wants) const;

 private:
  [[nodiscard]] std::optional<Snapshot> read_index(const std::string& index, const Listing& listing) const;

  ObjectStore store_;
  std::filesystem::path cache_;
  bool is_one_run_;
};

}  // namespace knurl
