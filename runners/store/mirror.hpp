// `run.mirror`: keeps a run folder in step with a store, on a thread of its own.
#pragma once

#include <atomic>
#include <thread>

#include "runners/formats/json.hpp"
#include "runners/store/run_writer.hpp"
#include "runners/store/snapshots.hpp"

namespace knurl {

class Mirror {
 public:
  using Warn = std::function<void(const std::string&)>;

  Mirror(const std::string& address, std::filesystem::path run, Warn warn);
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;
  /// If `finish` was not reached, as when training throws, it uploads what it can.
  ~Mirror();

  /// Puts the store's run in the folder, unless the folder's own is as far on. Returns whether it did so in a folder
  /// that held no run. Throws InputError if the store cannot be read, or the two are different runs.
  bool restore(const std::function<bool()>& should_stop) const;
  /// Takes the address over from any other trainer. Throws InputError if the store cannot be written.
  /// `clears` removes the run that is there, and nothing else.
  void claim(bool clears);
  [[nodiscard]] bool has_claimed() const { return !writer_.empty(); }
  /// Uploads from now on. `is_new` gives the run a new identity.
  void start(bool is_new);
  /// Whether another trainer has taken the address over.
  [[nodiscard]] bool is_superseded() const { return is_superseded_; }
  /// Uploads what is left. Throws Error if the store is then not in step.
  void finish();

 private:
  /// Tells one version of a file from another.
  using Versions = std::map<std::string, std::string>;

  void keep_in_step(const std::stop_token& stop);
  void upload(bool is_last);
  [[nodiscard]] Versions versions() const;
  /// Gathers the files that changed, and their index. Returns nothing if a checkpoint was replaced meanwhile.
  [[nodiscard]] std::optional<Json> stage(const Versions& now, const std::filesystem::path& into) const;

  std::atomic<bool> is_finishing_ = false;
  ObjectStore store_;
  std::filesystem::path run_;
  Descriptor folder_;
  Warn warn_;
  std::string writer_;
  std::int64_t number_ = 0;
  // Of the last snapshot that arrived.
  Versions uploaded_;
  Json files_ = Json::object();
  std::atomic<bool> is_superseded_ = false;
  std::jthread thread_;
};

}  // namespace knurl
