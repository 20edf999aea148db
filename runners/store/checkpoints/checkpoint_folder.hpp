// The folders of `best` or of `last`, and how one checkpoint takes the place of another.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

#include "knurl/runners/run.hpp"

namespace knurl {

// A checkpoint's files. Only `last` has the final two.
inline constexpr const char* manifest_name = "state.json";
inline constexpr const char* model_name = "model.safetensors";
/// Of a supervised model.
inline constexpr const char* rows_name = "rows.safetensors";
inline constexpr const char* state_name = "state.safetensors";
inline constexpr const char* best_name = "best.safetensors";

[[nodiscard]] std::string_view name_of(Checkpoint checkpoint);

class CheckpointFolder {
 public:
  CheckpointFolder(const std::filesystem::path& run, Checkpoint which)
      : current_(run / "checkpoints" / name_of(which)) {}

  [[nodiscard]] const std::filesystem::path& current() const { return current_; }
  [[nodiscard]] std::filesystem::path previous() const { return sibling(".previous"); }
  /// Whether either has any of a checkpoint's files.
  [[nodiscard]] bool is_filled() const;
  /// When the current one was written, or the least time if there is none.
  [[nodiscard]] std::filesystem::file_time_type time() const;
  /// Every name that it may use.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;

  /// `fill` writes into a new folder, which then becomes the current one in one step. If it throws, nothing changes.
  void replace(const std::function<void(const std::filesystem::path&)>& fill) const;
  /// The previous one becomes current. The one that was is kept as `NAME.unused`, which nothing reads.
  void step_back() const;
  /// Likewise, but leaves it empty.
  void set_aside() const;
  /// Removes Knurl's files and no others.
  void clear() const;

 private:
  [[nodiscard]] std::filesystem::path sibling(const char* ending) const {
    return std::filesystem::path(current_) += ending;
  }
  [[nodiscard]] std::vector<std::filesystem::path> folders() const {
    return {sibling(".partial"), sibling(".unused"), previous(), current_};
  }
  void dispose_of(const std::filesystem::path& folder) const;
  void rescue_strays(const std::filesystem::path& folder) const;

  std::filesystem::path current_;
};

}  // namespace knurl
