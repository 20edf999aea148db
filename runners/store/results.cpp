// Results as JSON.
#include "knurl/runners/run.hpp"
#include "runners/formats/json.hpp"
#include "runners/store/checkpoints/checkpoint_folder.hpp"
#include "runners/store/checkpoints/training_state.hpp"
#include "supervised/describe.hpp"

namespace knurl {
namespace {

Json with_scores(Json json, const Metrics& metrics, const std::optional<SupervisedScores>& supervised) {
  json["metrics"] = json_of(metrics);
  if (!supervised) return json;
  Json splits;
  for (const auto& [split, scores] : supervised->splits) {
    Json own = json_of(scores.metrics);
    if (!scores.confusion_matrix.empty()) own["confusion_matrix"] = scores.confusion_matrix;
    if (split == supervised->split) json["metrics"] = own;
    splits[std::string(name_of(split))] = own;
  }
  json["split"] = name_of(supervised->split);
  json["splits"] = splits;
  if (!supervised->labels.empty()) json["labels"] = supervised->labels;
  if (!supervised->baseline.empty()) {
    json["baseline"] = {{"name", supervised->baseline}, {"metrics", json_of(supervised->baseline_metrics)}};
  }
  return json;
}

}  // namespace

std::string to_json(const Result& result) {
  return dump(with_scores({{"task", result.task},
                           {"status", name_of(result.status)},
                           {"run_dir", result.run_dir.string()},
                           {"backend", result.backend},
                           {"device", result.device},
                           {"steps", result.steps},
                           {"updates", result.updates},
                           {"parameters", result.parameters},
                           {"train_seconds", result.train_seconds},
                           {"best_by", result.best_by},
                           {"best_is", result.lower_is_better ? "lowest" : "highest"},
                           {"warnings", result.warnings},
                           {"scored_on", result.scored_on}},
                          result.metrics, result.supervised));
}

std::string to_json(const Evaluation& evaluation) {
  if (!evaluation.policy.empty()) {
    return dump(with_scores(
        {{"policy", evaluation.policy}, {"warnings", evaluation.warnings}, {"scored_on", evaluation.scored_on}},
        evaluation.metrics, {}));
  }
  return dump(with_scores({{"checkpoint", name_of(evaluation.checkpoint)},
                           {"step", evaluation.step},
                           {"warnings", evaluation.warnings},
                           {"scored_on", evaluation.scored_on}},
                          evaluation.metrics, evaluation.supervised));
}

}  // namespace knurl
