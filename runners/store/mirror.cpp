#include "runners/store/mirror.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <condition_variable>
#include <random>
#include <ranges>
#include <set>

#include "runners/store/checkpoints/manifest.hpp"
#include "runners/store/run_folder.hpp"

namespace knurl {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// Between checkpoints, the logs go up this often.
constexpr auto log_period = 30s;
constexpr int last_tries = 3;

/// On the run's own file system, so that files can be linked.
fs::path transfer_folder(const fs::path& run) { return run / ".knurl-transfer"; }

std::string random_tag() { return fmt::format("{:08x}", std::random_device()()); }

std::string last_writer(const Listing& listing) {
  std::string last;
  for (const std::string& object : listing | std::views::keys) last = std::max(last, writer_of(object));
  return last;
}

std::vector<std::string> objects_of_run(const Listing& listing) {
  std::vector<std::string> own;
  std::ranges::copy_if(listing | std::views::keys, std::back_inserter(own),
                       [](const std::string& object) { return !writer_of(object).empty(); });
  return own;
}

}  // namespace

Mirror::Mirror(const std::string& address, fs::path run, Warn warn)
    : store_(address, [this] { return is_finishing_.load(); }), run_(std::move(run)), warn_(std::move(warn)) {}

Mirror::~Mirror() {
  try {
    if (thread_.joinable()) finish();
  } catch (const std::exception& error) {
    warn_(error.what());
  }
}

bool Mirror::restore(const std::function<bool()>& should_stop) const {
  RunWriter folder(run_);
  const std::string id = start_of(run_ / run_id_name, 64);
  const std::int64_t step = folder.holds_a_run() ? saved_step(run_) : -1;
  // A download has no origin until it trains.
  const fs::path original = exists(origin_file(run_)) ? read_origin_of(run_).folder : "";
  const TemporaryPath cache(transfer_folder(run_));
  const SnapshotReader reader(ObjectStore(store_.address(), should_stop), cache.path(), true);
  const auto is_ahead = [&](const Snapshot& theirs, const std::string& /*file*/) {
    if (theirs.id == id && !original.empty() && original != place_of(run_) &&
        start_of(original / run_id_name, 64) == id) {
      throw InputError(
          fmt::format("{} is a copy of {}, which has this mirror; give the copy another run.mirror, or null",
                      run_.string(), original.string()));
    }
    if (!folder.holds_a_run() || theirs.id == id) return theirs.step > step;
    throw InputError(fmt::format(
        "{} and {} hold different runs; choose another run.mirror or --out, or add --restart to replace both",
        run_.string(), store_.address()));
  };
  const std::map<std::string, Snapshot> runs = reader.fetch(is_ahead);
  if (runs.empty() || !is_ahead(runs.at(""), "")) return false;
  if (folder.holds_a_run()) folder.reset();
  reader.place(runs.at(""), run_);
  return step < 0;
}

void Mirror::claim(bool clears) try {
  const Listing listing = store_.list();
  const std::string last = last_writer(listing);
  writer_ =
      fmt::format("knurl-{:06}-{}", last.empty() ? 1 : std::stoi(last.substr(last.find('-') + 1)) + 1, random_tag());
  const TemporaryPath staged;
  create_directories(staged.path() / writer_);
  replace_file(staged.path() / writer_ / "claim", {writer_});
  store_.upload(staged.path());
  if (clears) store_.remove(objects_of_run(listing));
} catch (const Error& error) {
  throw OptionError("run.mirror", error.what());
}

void Mirror::start(bool is_new) {
  if (is_new || !exists(run_ / run_id_name)) replace_file(run_ / run_id_name, {random_tag(), random_tag()});
  folder_ = Descriptor(open(run_.c_str(), O_RDONLY | O_CLOEXEC));
  thread_ = std::jthread([this](const std::stop_token& stop) { keep_in_step(stop); });
}

void Mirror::keep_in_step(const std::stop_token& stop) {
  using std::chrono::steady_clock;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never;
  const CheckpointFolder last(folder_.path(), Checkpoint::last);
  auto sent = last.time();
  auto due = steady_clock::now() + log_period;
  bool has_failed = false;
  for (steady_clock::duration pause = 50ms;
       !never.wait_for(lock, stop, pause, [&] { return is_superseded(); }) && !stop.stop_requested();) {
    const auto began = steady_clock::now();
    const auto saved = last.time();
    pause = 50ms;
    if (saved == sent && began < due) continue;
    try {
      upload(false);
      sent = saved;
      has_failed = false;
    } catch (const std::exception& error) {
      if (!is_finishing_ && !is_superseded_ && !std::exchange(has_failed, true)) {
        warn_(fmt::format("{}; training goes on, and the upload is tried again", error.what()));
      }
      pause = 2s;
    }
    // So uploading takes at most half of the time, however often checkpoints come.
    pause += std::min<steady_clock::duration>(steady_clock::now() - began, log_period);
    due = steady_clock::now() + log_period;
  }
}

Mirror::Versions Mirror::versions() const {
  std::vector<fs::path> files = exports_of(run_);
  std::ranges::copy(files_of_run(run_), std::back_inserter(files));
  files.push_back(run_ / run_id_name);
  std::error_code missing;
  for (const fs::path& file : fs::directory_iterator(run_ / "checkpoints/replay", missing)) files.push_back(file);
  Versions found;
  for (const fs::path& file : files) {
    struct stat about{};
    // Such as `last.previous`.
    const bool is_spare =
        file.parent_path().parent_path() == run_ / "checkpoints" && file.parent_path().has_extension();
    if (is_spare || without_partial(file) != file || stat(file.c_str(), &about) != 0 || !S_ISREG(about.st_mode)) {
      continue;
    }
    found[file.lexically_relative(run_)] =
        fmt::format("{} {} {} {}", about.st_ino, about.st_size, about.st_mtim.tv_sec, about.st_mtim.tv_nsec);
  }
  return found;
}

std::optional<Json> Mirror::stage(const Versions& now, const fs::path& into) const {
  const std::int64_t step = saved_step(run_);
  Json files = Json::object();
  std::vector<std::string> changed;
  for (const auto& [file, version] : now) {
    const bool is_there = uploaded_.contains(file) && uploaded_.at(file) == version;
    is_there ? void(files[file] = files_.at(file)) : changed.push_back(file);
  }
  // Checkpoints come first, as the logs must reach as far as they say. A log grows, so it is copied and not linked.
  const auto is_saved = [](const std::string& file) { return file.starts_with("checkpoints/"); };
  const auto logs = std::ranges::stable_partition(changed, is_saved);
  for (const std::string& file : std::ranges::subrange(changed.begin(), logs.begin())) {
    create_directories((into / file).parent_path());
    try {
      link_or_copy(run_ / file, into / file);
    } catch (const fs::filesystem_error& error) {
      if (error.code() == std::errc::no_such_file_or_directory) return std::nullopt;
      throw;
    }
  }
  const auto of_checkpoints = [&](Versions all) {
    std::erase_if(all, [&](const auto& entry) { return !is_saved(entry.first); });
    return all;
  };
  if (of_checkpoints(versions()) != of_checkpoints(now)) return std::nullopt;
  for (const std::string& file : logs) {
    create_directories((into / file).parent_path());
    copy_file(run_ / file, into / file);
  }
  for (const std::string& file : changed) {
    files[file] = {{"object", (into.filename() / file).string()}, {"bytes", file_size(into / file)}};
  }
  replace_file(
      into / index_name,
      {dump(
          {{"format", snapshot_format}, {"id", start_of(run_ / run_id_name, 64)}, {"step", step}, {"files", files}})});
  return files;
}

void Mirror::upload(bool is_last) {
  // It may have been renamed, or removed. An empty snapshot must not replace the store's.
  run_ = canonical(folder_.path());
  if (!holds_a_run(run_)) throw Error(run_.string() + ": the run has been removed");
  const TemporaryPath staged(transfer_folder(run_));
  const std::string name = fmt::format("{:09}", ++number_);
  Versions now;
  std::optional<Json> files;
  while (!files && !is_finishing_) {
    remove_all(staged.path());
    now = versions();
    files = stage(now, staged.path() / writer_ / name);
  }
  if (!files) return;
  store_.upload(staged.path());

  const Listing listing = store_.list();
  is_superseded_ = last_writer(listing) > writer_;
  if (is_superseded_) {
    throw Error(fmt::format("another trainer has taken {} over, so this one stopped", store_.address()));
  }
  for (const Json& file : *files) {
    if (listing.contains(writer_ + "/" + file.at("object").get<std::string>())) continue;
    uploaded_.clear();
    throw Error(store_.address() + ": the store has lost some of the run");
  }
  std::set<std::string> needed{writer_ + "/claim", fmt::format("{}/{}/{}", writer_, name, index_name)};
  // Someone may be reading the snapshot before.
  for (const Json& own : {*files, is_last ? *files : files_}) {
    for (const Json& file : own) needed.insert(writer_ + "/" + file.at("object").get<std::string>());
  }
  std::tie(uploaded_, files_) = std::tie(now, *files);
  std::vector<std::string> stale = objects_of_run(listing);
  std::erase_if(stale, [&](const std::string& object) { return needed.contains(object); });
  try {
    store_.remove(stale);
  } catch (const Error& error) {
    if (is_last) warn_(fmt::format("old snapshots could not be removed: {}", error.what()));
  }
}

void Mirror::finish() {
  is_finishing_ = true;
  thread_ = {};
  is_finishing_ = false;
  for (int tries = 1;; ++tries) {
    try {
      return upload(true);
    } catch (const std::exception& error) {
      if (is_superseded_) throw;
      if (tries == last_tries) {
        throw Error(fmt::format("the run is saved in {}, but is not mirrored: {}\nRun it again to upload it",
                                run_.string(), error.what()));
      }
      std::this_thread::sleep_for(tries * 1s);
    }
  }
}

}  // namespace knurl
