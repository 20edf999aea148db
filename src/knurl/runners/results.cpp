// Results as JSON.
#include <array>

#include "knurl/runners/json.hpp"
#include "knurl/runners/run.hpp"
#include "knurl/runners/run_folder.hpp"

namespace knurl {

std::string to_json(const Result& result) {
  constexpr std::array statuses{"finished", "reached_goal", "interrupted"};
  return dump({{"task", result.task},
               {"status", statuses.at(static_cast<std::size_t>(result.status))},
               {"run_dir", result.run_dir.string()},
               {"backend", result.backend},
               {"device", result.device},
               {"steps", result.steps},
               {"updates", result.updates},
               {"parameters", result.parameters},
               {"train_seconds", result.train_seconds},
               {"metrics", json_of(result.metrics)}});
}

std::string to_json(const Evaluation& evaluation) {
  return dump({{"checkpoint", name_of(evaluation.checkpoint)},
               {"step", evaluation.step},
               {"metrics", json_of(evaluation.metrics)}});
}

}  // namespace knurl
