// All that the board knows of the runs under its folder, as the page takes it.
#pragma once

#include <mutex>

#include "tools/board/charts.hpp"

namespace knurl::board {

/// A run's id is its path from the root, and only an id that was found there is ever opened. Any thread may call it.
/// An unknown id throws InputError.
class Catalog {
 public:
  explicit Catalog(const std::filesystem::path& root) : root_(canonical(root)) {}

  /// Every run's status and progress.
  [[nodiscard]] Json list();
  /// One run's settings, curves and edits.
  [[nodiscard]] Json run(const std::string& id);
  /// Charts of those runs that can be read.
  [[nodiscard]] Json compare(const std::vector<std::string>& ids, const ChartWish& wish);

  /// Its folder and task.
  [[nodiscard]] std::pair<std::filesystem::path, TaskType> find(const std::string& id);

 private:
  struct Entry {
    std::filesystem::path folder;
    std::filesystem::file_time_type written{};
    std::optional<StoredRun> stored{};
    /// Why it has none.
    std::string problem{};
    Curves curves{};
  };

  void scan();
  void refresh(Entry& entry) const;
  [[nodiscard]] Entry& sound_entry(const std::string& id);
  [[nodiscard]] static Json summary_of(const std::string& id, const Entry& entry);

  std::filesystem::path root_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

/// What its trainer last said, or null if there is none that can be steered.
[[nodiscard]] Json read_live(const std::filesystem::path& run);

}  // namespace knurl::board
