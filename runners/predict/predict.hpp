// Predictions a row at a time, so that an input of any size needs little memory.
#pragma once

#include "knurl/runners/run.hpp"

namespace knurl {

struct PredictionSink {
  std::function<void(const std::vector<std::string>&)> columns;
  std::function<void(const std::vector<Setting>&)> row;
};

void predict_into(const std::filesystem::path& run, const PredictRequest& request, const PredictionSink& sink);

}  // namespace knurl
