// What each command does.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "envs/remote/server.hpp"
#include "knurl/runners/run.hpp"
#include "tools/cli/output.hpp"
#include "tools/compare/comparison.hpp"

namespace knurl::cli {

struct EnvArguments {
  std::string language = "cpp";
  std::string actions = "discrete";
  int players = 1;
  std::optional<std::int64_t> steps;
  std::optional<std::int64_t> copies;
  double seconds = 2;
  remote::ServerOptions server;
  std::vector<std::string> allowed;
  std::optional<std::int64_t> sessions;
};

struct PredictArguments {
  std::filesystem::path input;
  std::filesystem::path out;
  std::vector<std::string> outputs;
  bool raw = false;
  bool sample = false;
};

struct SweepArguments {
  std::optional<std::int64_t> jobs;
  std::optional<std::int64_t> ranks;
  std::optional<std::int64_t> index;
  std::string on;
  bool is_dry_run = false;
};

struct CompareArguments {
  CompareRequest request;
  std::filesystem::path svg;
  bool csv = false;
};

struct ShowArguments {
  std::filesystem::path out;
  std::optional<std::int64_t> steps;
  std::optional<std::int64_t> port;
  bool is_human = false;
  std::optional<std::int64_t> seat;
};

struct Arguments {
  /// The config, run folder, environment or name.
  std::filesystem::path input;
  std::vector<std::string> overrides;
  bool json = false;
  TrainRequest train;
  EvalRequest eval;
  bool watch = false;
  std::filesystem::path episodes_out;
  ExportRequest exported;
  PredictArguments predict;
  EnvArguments env;
  SweepArguments sweep;
  CompareArguments compare;
  ShowArguments show;
};

[[nodiscard]] std::string in_words(const Result& result, const TrainRequest& request);

void train_command(const Arguments& arguments, Output& out);
void eval_command(const Arguments& arguments, Output& out);
void predict_command(const Arguments& arguments, Output& out);
void export_command(const Arguments& arguments, Output& out);
void sweep_command(const Arguments& arguments, Output& out);
void compare_command(const Arguments& arguments, Output& out);
void play_command(const Arguments& arguments, Output& out);
void board_command(const Arguments& arguments, Output& out);
/// What the board shows of a run's model. The board runs it as a process, which a plugin may crash.
void show_command(const Arguments& arguments, Output& out);
void config_check_command(const Arguments& arguments, Output& out);
void config_schema_command(const Arguments& arguments, Output& out);

void env_list_command(const Arguments& arguments, Output& out);
void env_new_command(const Arguments& arguments, Output& out);
void env_check_command(const Arguments& arguments, Output& out);
void env_bench_command(const Arguments& arguments, Output& out);
void env_serve_command(const Arguments& arguments, Output& out);
void env_keys_command(const Arguments& arguments, Output& out);

}  // namespace knurl::cli
