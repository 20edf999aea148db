// Internal. What each command does. Each returns the text for stdout.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "knurl/runners/run.hpp"

namespace knurl::cli {

struct Arguments {
  /// The config, or the run folder.
  std::filesystem::path input;
  std::vector<std::string> overrides;
  bool json = false;
  TrainRequest train;
  EvalRequest eval;
};

[[nodiscard]] std::string train_command(const Arguments& arguments);
[[nodiscard]] std::string eval_command(const Arguments& arguments);
[[nodiscard]] std::string config_check_command(const Arguments& arguments);

}  // namespace knurl::cli
