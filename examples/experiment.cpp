// A whole experiment in C++, with no YAML. It writes the same run folder as `knurl train`.
#include <exception>
#include <iostream>
#include <knurl/knurl.hpp>

int main(int count, char** words) try {
  knurl::Experiment experiment;
  experiment.env.id = "CartPole-v1";
  experiment.agent = {.type = knurl::AgentType::ddqn, .n_step = 10, .learn_every_steps = 4, .target_sync_steps = 200};
  experiment.exploration = knurl::EpsilonGreedy{knurl::LinearDecay{.start = 1, .end = 0.05, .steps = 5000}};
  experiment.loss = knurl::MeanSquaredError{};
  experiment.optimizer.learning_rate = 2e-3;
  experiment.train = {.steps = 200'000, .stop_at = 475};
  experiment.eval.every_steps = 2000;

  const knurl::Result result =
      knurl::train(experiment, {.out = count > 1 ? words[1] : "runs/example", .restart = true});
  std::cout << "Mean return " << result.metrics.at("mean_return") << " after " << result.steps << " steps\n";
  return result.status == knurl::Status::reached_goal ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
