#include "runners/store/snapshots.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <ranges>

#include "core/files.hpp"
#include "runners/formats/json.hpp"
#include "runners/store/run_folder.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;

constexpr int most_fetches = 10;

/// Whoever can write to the store must not choose where files land.
bool stays_inside(const fs::path& path) { return path.is_relative() && std::ranges::count(path, "..") == 0; }

}  // namespace

std::string writer_of(const std::string& object) {
  int length = 0;
  std::ignore = std::sscanf(object.c_str(), "knurl-%*6[0-9]-%*8[0-9a-f]/%n", &length);
  return length == std::ssize("knurl-000000-00000000") ? object.substr(0, static_cast<std::size_t>(length) - 1) : "";
}

std::optional<Snapshot> SnapshotReader::read_index(const std::string& index, const Listing& listing) const {
  const Json json = parse_shallow(start_of(cache_ / index, listing.at(index)));
  if (!json.is_object()) return std::nullopt;
  return naming_file(store_.address() + "/" + index, [&]() -> std::optional<Snapshot> {
    if (json.at("format") != snapshot_format) throw InputError("a newer Knurl wrote it");
    Snapshot snapshot{json.at("id"), json.at("step")};
    for (const auto& [file, entry] : json.at("files").items()) {
      const std::string own = entry.at("object");
      if (!stays_inside(file) || !stays_inside(own)) throw InputError("it names a file outside the run");
      const auto found = listing.find(fs::path(index).parent_path().parent_path() / own);
      if (found == listing.end() || found->second != entry.at("bytes").get<std::uintmax_t>()) return std::nullopt;
      snapshot.objects[file] = found->first;
    }
    return snapshot;
  });
}

std::map<std::string, Snapshot> SnapshotReader::fetch(const Choice& wants) const try {
  const auto have_arrived = [&](const std::vector<std::string>& names) {
    std::vector<std::string> missing;
    const auto is_missing = [&](const std::string& name) { return !exists(cache_ / name); };
    std::ranges::copy_if(names, std::back_inserter(missing), is_missing);
    store_.download(missing, cache_);
    return std::ranges::none_of(missing, is_missing);
  };
  const auto run_of = [](const fs::path& index) { return index.parent_path().parent_path().parent_path().string(); };

  for (int tries = 1;; ++tries) {
    try {
      const Listing listing = store_.list();
      std::vector<std::string> indexes;
      for (const std::string& name : listing | std::views::keys | std::views::reverse) {
        const std::string run = run_of(name);
        if (fs::path(name).filename() != index_name || !stays_inside(name) || (is_one_run_ && !run.empty())) continue;
        if (!writer_of(name.substr(run.empty() ? 0 : run.size() + 1)).empty()) indexes.push_back(name);
      }
      const bool has_indexes = have_arrived(indexes);
      std::map<std::string, Snapshot> runs;
      std::vector<std::string> wanted;
      for (const std::string& index : indexes) {
        const std::optional<Snapshot> whole = runs.contains(run_of(index)) ? std::nullopt : read_index(index, listing);
        if (!whole) continue;
        runs[run_of(index)] = *whole;
        for (const auto& [file, object] : whole->objects) {
          if (wants(*whole, file)) wanted.push_back(object);
        }
      }
      if (has_indexes && have_arrived(wanted)) return runs;
      if (tries == most_fetches) throw InputError(store_.address() + ": it changes faster than it can be read");
    } catch (const InputError&) {
      throw;
    } catch (const Error&) {
      if (tries > 1) throw;  // An object may have gone while it was read.
    }
  }
} catch (const Error& error) {
  throw InputError(error.what());
}

void SnapshotReader::place(const Snapshot& snapshot, const fs::path& run) const {
  std::vector<std::pair<std::string, std::string>> files(snapshot.objects.begin(), snapshot.objects.end());
  std::ranges::stable_sort(files, {}, [](const auto& entry) {
    const std::string& file = entry.first;
    return file == run_id_name                 ? 0
           : file == config_file({})           ? 1
           : file.ends_with("last/state.json") ? 4
           : file == result_file({})           ? 3
                                               : 2;
  });
  create_directories(run);
  if (!exists(metrics_file(run))) replace_file(metrics_file(run), {});
  for (const auto& [file, object] : files) {
    std::error_code missing;
    if (!exists(cache_ / object) || equivalent(cache_ / object, run / file, missing)) continue;
    create_directories((run / file).parent_path());
    link_or_copy(cache_ / object, cache_ / "next");
    rename(cache_ / "next", run / file);
  }
  if (!snapshot.objects.contains(result_file({}))) remove(result_file(run));
}

bool SnapshotReader::copy_to(const fs::path& folder, const Choice& wants) const {
  const std::map<std::string, Snapshot> runs = fetch(wants);
  for (const auto& [name, snapshot] : runs) place(snapshot, folder / name);
  return !runs.empty();
}

}  // namespace knurl
