// Internal. The run folder, as docs/runs.md lays it out.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "knurl/runners/model_file.hpp"
#include "knurl/runners/run.hpp"
#include "knurl/runners/task.hpp"

namespace knurl {

/// A run folder that this process is writing. No other trainer can claim it meanwhile.
class RunFolder {
 public:
  /// Throws InputError, and changes nothing, if the folder is in use, holds a run and `restart` is false, or holds
  /// someone else's file under one of a run's names.
  RunFolder(std::filesystem::path path, const Experiment& experiment, bool restart);

  void append_metrics(std::int64_t step, const Metrics& metrics);
  void save(Checkpoint checkpoint, Task& task) const;
  void write_result(const Result& result) const;

 private:
  struct Unlock {
    void operator()(std::FILE* folder) const { std::fclose(folder); }
  };

  void lock();
  void clear(bool restart) const;

  std::filesystem::path path_;
  std::unique_ptr<std::FILE, Unlock> lock_;
  std::ofstream metrics_;
};

[[nodiscard]] std::string_view name_of(Checkpoint checkpoint);

/// Throws InputError if `run` is no run folder.
[[nodiscard]] std::filesystem::path config_of_run(const std::filesystem::path& run);

/// One of a run's checkpoints, read whole.
class SavedModel {
 public:
  /// By default `best`, or `last` where nothing was evaluated.
  SavedModel(const std::filesystem::path& run, std::optional<Checkpoint> wanted);

  /// A supervised model's.
  [[nodiscard]] supervised::Encoding encoding() const;
  /// Throws InputError unless it was trained with that signature, and `take` accepts its weights.
  void give_weights(const std::string& signature, const std::function<void(const NamedArrays&)>& take) const;

  Checkpoint checkpoint;
  std::int64_t step = 0;
  ModelFile model;

 private:
  std::filesystem::path run_;
  std::string signature_;
};

/// `runs/NAME`, after the config and those overrides that make it a different run.
[[nodiscard]] std::filesystem::path default_run_folder(const std::filesystem::path& config,
                                                       std::vector<std::string> overrides);

}  // namespace knurl
