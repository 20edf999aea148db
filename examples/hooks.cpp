// Your own code in the training loop: a number to log, a rule for stopping, and a word at the end.
#include <cmath>
#include <iostream>
#include <knurl/knurl.hpp>

namespace {

class HeadSize final : public knurl::Hook {
  void on_summary(knurl::Training& run, knurl::Metrics& metrics) override {
    const knurl::NamedArrays weights = run.weights();
    double squares = 0;
    for (const float weight : weights.at("head.weight").view().as<float>()) squares += weight * weight;
    metrics["head_size"] = std::sqrt(squares);
  }
};

/// Stops once two evaluations in a row are good. The count is in the memo, so it survives a resume.
class SteadyGoal final : public knurl::Hook {
  void on_evaluation(knurl::Training& run, const knurl::Metrics& scores) override {
    double& streak = run.memo()["streak"];
    streak = scores.at("mean_return") >= 100 ? streak + 1 : 0;
    if (streak >= 2) run.stop();
  }

  void on_final_evaluation(const knurl::Result& result) override {
    std::cout << "After " << result.steps << " steps it scores " << result.metrics.at("mean_return") << '\n';
  }
};

}  // namespace

int main() try {
  const knurl::Experiment experiment{.env = {.id = "CartPole-v1"},
                                     .agent = {.type = knurl::AgentType::ddqn, .n_step = 10, .learn_every_steps = 4},
                                     .eval = {.every_steps = 2000}};
  knurl::train(experiment,
               {.out = "runs/hooks", .hooks = {std::make_shared<HeadSize>(), std::make_shared<SteadyGoal>()}});
  knurl::export_model("runs/hooks", {.format = knurl::ExportFormat::c, .out = "runs/hooks/policy.h"});
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
