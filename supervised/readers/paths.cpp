#include "supervised/readers/paths.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "core/object_store.hpp"
#include "supervised/readers/picture.hpp"

namespace knurl::supervised {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

void sort_naturally(Paths& paths) {
  std::ranges::sort(paths, [](const fs::path& first, const fs::path& second) {
    return strverscmp(first.c_str(), second.c_str()) < 0;
  });
}

/// A name that exists is taken as it is, so a folder may have brackets in its own.
Paths matches_of(const fs::path& pattern) {
  Paths found{""};
  for (const fs::path& step : pattern) {
    Paths longer;
    for (const fs::path& start : found) {
      std::error_code ignored;
      if (exists(start / step, ignored)) {
        longer.push_back(start / step);
        continue;
      }
      for (const fs::directory_entry& entry : fs::directory_iterator(start.empty() ? "." : start, ignored)) {
        const fs::path name = entry.path().filename();
        if (fnmatch(step.c_str(), name.c_str(), FNM_PERIOD) == 0) longer.push_back(start / name);
      }
    }
    found = std::move(longer);
  }
  if (found.empty() || pattern.empty()) {
    const bool is_glob = pattern.string().find_first_of("*?") != std::string::npos;
    throw InputError(fmt::format("{}: {}", pattern.string(), is_glob ? "no file matches it" : "it does not exist"));
  }
  sort_naturally(found);
  return found;
}

Paths expand(const std::vector<std::string>& patterns) {
  Paths all;
  std::set<fs::path> seen;
  for (const std::string& pattern : patterns) {
    for (const fs::path& path : matches_of(pattern)) {
      Paths files = is_directory(path) ? files_under(path) : Paths{path};
      if (files.empty()) throw InputError(fmt::format("{}: the folder is empty", path.string()));
      if (std::ranges::any_of(files, [](const fs::path& file) { return names_a_picture(file.string()); })) {
        files = {path};
      }
      for (const fs::path& file : files) {
        if (!seen.insert(file.lexically_normal()).second) throw InputError(file.string() + ": it is listed twice");
        all.push_back(file);
      }
    }
  }
  return all;
}

/// MNIST's own naming: train-images-idx3-ubyte has train-labels-idx1-ubyte.
fs::path labels_beside(const fs::path& images) {
  std::string name = images.filename().string();
  const std::size_t at = name.rfind("images");
  if (format_of(images) != DataOptions::Format::idx || at == std::string::npos) return {};
  name.replace(at, 6, "labels");
  if (const std::size_t axes = name.find("idx3"); axes != std::string::npos) name.replace(axes, 4, "idx1");
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  for (const fs::path& file : {images.parent_path() / name, images.parent_path() / (name + ".gz")}) {
    if (exists(file)) return file;
  }
  return {};
}

}  // namespace

Paths files_under(const fs::path& folder) try {
  Paths files;
  for (auto entry = fs::recursive_directory_iterator(folder, fs::directory_options::follow_directory_symlink);
       entry != end(entry); ++entry) {
    const std::string name = entry->path().filename().string();
    if (name.starts_with('.') || name == "__MACOSX") {
      entry.disable_recursion_pending();
    } else if (!entry->is_directory()) {
      files.push_back(entry->path());
    }
  }
  sort_naturally(files);
  return files;
} catch (const fs::filesystem_error& error) {
  throw InputError(fmt::format("{}: cannot list all of it: {}", folder.string(), error.code().message()));
}

std::vector<Shard> find_shards(const std::vector<std::string>& patterns, const std::vector<std::string>& labels) {
  const auto on_disk = [](std::vector<std::string> names) {
    for (std::string& name : names) {
      if (is_store_address(name)) name = ObjectStore(name).cached();
    }
    return names;
  };
  const Paths files = expand(on_disk(patterns));
  const Paths label_files = expand(on_disk(labels));
  if (!labels.empty() && label_files.size() != files.size()) {
    throw InputError(
        fmt::format("found {} files, and {} of labels; expected one for each", files.size(), label_files.size()));
  }
  std::vector<Shard> shards;
  std::set<fs::path> paired;
  for (std::size_t i = 0; i < files.size(); ++i) {
    shards.push_back({files[i], labels.empty() ? labels_beside(files[i]) : label_files[i]});
    paired.insert(shards.back().labels);
  }
  if (labels.empty()) std::erase_if(shards, [&](const Shard& shard) { return paired.contains(shard.path); });
  return shards;
}

}  // namespace knurl::supervised
