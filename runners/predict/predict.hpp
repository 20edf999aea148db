// Predictions a row at a time, so that an input of any size needs little memory.
#pragma once

#include "knurl/runners/run.hpp"

namespace knurl {

struct PredictionSink {
  std::function<void(const std::vector<std::string>&)> columns;
  std::function<void(const std::vector<Setting>&)> row;
  /// If it is set, it is given the run's settings first.
  std::function<void(const Experiment&)> check{};
};

void predict_into(const std::filesystem::path& run, const PredictRequest& request, const PredictionSink& sink);

}  // namespace knurl
