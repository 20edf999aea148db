#include "runners/store/checkpoints/checkpoint_folder.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "core/files.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

/// Knurl's own, with any that a crash left half written.
std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const char* name : {manifest_name, model_name, rows_name, state_name, best_name}) files.push_back(folder / name);
  std::error_code missing;
  for (const fs::path& file : fs::directory_iterator(folder, missing)) {
    if (const fs::path own = without_partial(file); own != file && std::ranges::count(files, own) > 0) {
      files.push_back(file);
    }
  }
  return files;
}

bool holds_a_checkpoint(const fs::path& folder) {
  return std::ranges::any_of(std::array{manifest_name, model_name}, [&](auto name) { return exists(folder / name); });
}

/// What a link leads to is not the run's.
void remove_files(const fs::path& folder) {
  if (is_symlink(folder)) fs::remove(folder);
  for (const fs::path& file : files_in(folder)) fs::remove(file);
}

}  // namespace

std::string_view name_of(Checkpoint checkpoint) { return checkpoint == Checkpoint::best ? "best" : "last"; }

bool CheckpointFolder::is_filled() const { return holds_a_checkpoint(current_) || holds_a_checkpoint(previous()); }

fs::file_time_type CheckpointFolder::time() const {
  std::error_code missing;
  return last_write_time(current_ / manifest_name, missing);
}

std::vector<fs::path> CheckpointFolder::files() const {
  std::vector<fs::path> all;
  for (const fs::path& folder : folders()) {
    std::ranges::copy(files_in(folder), std::back_inserter(all));
  }
  return all;
}

void CheckpointFolder::replace(const std::function<void(const fs::path&)>& fill) const {
  const fs::path fresh = sibling(".partial");
  dispose_of(fresh);
  fs::create_directory(fresh.parent_path());  // But never the run's folder again, if that has gone.
  fs::create_directory(fresh);
  try {
    copy_mode(current_, fresh);
    fill(fresh);
    for (const fs::path& file : files_in(fresh)) {
      if (exists(file)) copy_mode(current_ / file.filename(), file, status(file).permissions() | for_owner);
    }
    sync_to_disk(fresh);
  } catch (const std::exception&) {
    dispose_of(fresh);
    throw;
  }

  if (!exists(current_)) {
    fs::rename(fresh, current_);
  } else {
    dispose_of(previous());
    // NFS cannot exchange. There, a reader who comes between the two steps takes the previous one.
    const bool is_exchanged = renameat2(AT_FDCWD, fresh.c_str(), AT_FDCWD, current_.c_str(), RENAME_EXCHANGE) == 0;
    fs::rename(is_exchanged ? fresh : current_, previous());
    if (!is_exchanged) fs::rename(fresh, current_);
    rescue_strays(previous());
  }
  sync_to_disk(current_.parent_path());
}

void CheckpointFolder::step_back() const {
  if (exists(current_)) {
    dispose_of(sibling(".unused"));
    fs::rename(current_, sibling(".unused"));
  }
  if (exists(previous())) fs::rename(previous(), current_);
  rescue_strays(sibling(".unused"));
}

void CheckpointFolder::set_aside() const {
  if (!holds_a_checkpoint(current_) && exists(previous())) step_back();
  dispose_of(previous());
  if (holds_a_checkpoint(current_)) step_back();
}

void CheckpointFolder::clear() const {
  for (const fs::path& folder : folders()) {
    remove_files(folder);
    if (is_directory(folder) && is_empty(folder)) fs::remove(folder);
  }
}

void CheckpointFolder::dispose_of(const fs::path& folder) const {
  remove_files(folder);
  rescue_strays(folder);
  fs::remove(folder);
}

/// What a user has put beside a checkpoint stays where they put it.
void CheckpointFolder::rescue_strays(const fs::path& folder) const {
  if (!is_directory(symlink_status(folder))) return;
  const std::vector<fs::path> own = files_in(folder);
  for (const fs::path& file : std::vector<fs::path>(fs::directory_iterator(folder), {})) {
    if (std::ranges::count(own, file) > 0) continue;
    fs::path home = current_ / file.filename();
    while (exists(symlink_status(home))) home += "~";
    fs::create_directories(current_);
    fs::rename(file, home);
  }
}

}  // namespace knurl
